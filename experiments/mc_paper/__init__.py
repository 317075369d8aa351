"""Figure 2 and Tables 2 to 4 of Ma et al. (2021)."""
