"""Where a home's electricity goes, from its meter alone.

`meter` holds the readings, `findings` decides what may be said of each appliance, and `parts`
shares out the energy. `tables` and `page` put the result in files.
"""
