"""What REFIT's plugs measured, where its own documents differ from NILMTK's description.

The facts are from the read-me of the cleaned release, and from Murray, Stankovic and Stankovic
(2017), doi:10.1038/sdata.2016.122; REFIT is CC BY 4.0. Houses have REFIT's numbers.
"""

from typing import NamedTuple


class Appliance(NamedTuple):
    type: str
    original_name: str


class Swap(NamedTuple):
    """A plug that had another kind of appliance on one side of a day."""

    plug: int
    day: str
    other: Appliance
    usual_is_first: bool = False


# By house and plug; None is a plug that was not used.
CORRECTIONS: dict[int, dict[int, Appliance | None]] = {
    1: {4: Appliance("tumble dryer", "Tumble Dryer")},
    4: {
        4: Appliance("washing machine", "Washing Machine(1)"),
        5: Appliance("washing machine", "Washing Machine(2)"),
        6: Appliance("computer", "Computer Site"),
    },
    8: {3: Appliance("tumble dryer", "Dryer")},
    12: {
        2: Appliance("television", "Television Site(Lounge)"),
        3: Appliance("microwave", "Microwave"),
        4: Appliance("kettle", "Kettle"),
        5: Appliance("toaster", "Toaster"),
        6: Appliance("television", "Television Site(Bedroom)"),
        **dict.fromkeys([7, 8, 9]),
    },
    13: {
        2: Appliance("unknown", "Unrecorded Device"),
        5: Appliance("tumble dryer", "Tumble Dryer"),
        6: Appliance("television", "Television Site(2)"),
        7: Appliance("computer", "Computer Site"),
    },
    15: {8: Appliance("kettle", "Kettle")},
    17: {9: Appliance("sockets", "Plug Site(Bedroom)")},
    19: {8: Appliance("light", "Lamp")},
    21: {7: Appliance("kettle", "Kettle/Toaster")},
}
SWAPS = {
    5: [Swap(2, "2014-11-21", Appliance("unknown", "Tumble Dryer and Dehumidifier"), True)],
    10: [
        Swap(1, "2014-06-17", Appliance("fridge", "Fridge")),
        Swap(2, "2014-06-25", Appliance("freezer", "Freezer")),
    ],
}
SOLAR_HOUSES = (3, 11, 21)
# Changes after which the plug's name still holds, but a model may no longer know it.
CHANGES = {
    4: {6: "behaves differently from 2015-02-01", 7: "behaves differently from 2014-12-19"},
    5: {5: "behaves differently from 2015-01-27"},
    7: {3: "behaves differently from 2013-11-24", 6: "behaves differently from 2014-05-20"},
    8: {1: "was replaced on 6 November of a year that is not stated"},
    10: {3: "is two freezers after April 2015", 4: "is another fridge freezer from March 2015"},
    11: {4: "may have been replaced"},
    13: {5: "changes its behaviour"},
    17: {
        1: "is a smaller freezer in the last month",
        2: "is another fridge freezer from May 2015",
        8: "is at times a toaster or something else",
    },
    19: {1: "is a fridge and a freezer together"},
    21: {7: "is a kettle or a toaster"},
}
