"""What a shipped model may learn from, and whom it must credit."""

CC_BY = "under CC BY 4.0 (https://creativecommons.org/licenses/by/4.0/)"
CREDITS = {
    "UK-DALE": f"UK-DALE, by Kelly and Knottenbelt (2015), doi:10.1038/sdata.2015.7, {CC_BY}.",
    "REFIT": "REFIT, by Murray, Stankovic and Stankovic (2017), doi:10.1038/sdata.2016.122, "
    f"{CC_BY}.",
    "IDEAL": f"IDEAL, by Pullinger et al. (2021), doi:10.1038/s41597-021-00921-y, {CC_BY}.",
    "ECO": f"ECO, by Beckel et al. (2014), doi:10.5905/ethz-1007-35, {CC_BY}.",
    "Tracebase": "Tracebase, by Reinhardt et al. (2012). The model contains information from the "
    "tracebase data set, which is made available at http://www.tracebase.org under the Open "
    "Database License (https://opendatacommons.org/licenses/odbl/1-0/).",
}
# The field's usual unseen home. Nothing is trained on it or chosen by it, so it stays a fair test.
RESERVED = ("UK-DALE 2",)
