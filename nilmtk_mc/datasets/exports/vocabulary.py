"""The words that meters and utilities put in the titles of their columns."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Which meter it is.
MAINS = _words("mains aggregate")
GRID = _words("grid net netto")
HOME = _words("load house home household")
USE = HOME | _words("use usage used consumed consumption verbruik verbrauch consommation")
WHOLE = MAINS | GRID | USE | _words("main total sum whole wholehouse global site totaal gesamt")
DRAWN = _words(
    "import imported imports drawn delivered purchased bought offtake forward fwd "
    "afname levering bezug netzbezug"
)
RETURNED = _words(
    "export exported exports returned return feedin togrid injection injected sold reverse "
    "teruglevering injectie einspeisung"
)
RETURNED_IF_ALONE = _words("out ret rev exp neg negative")
GENERATED = _words(
    "solar pv photovoltaic generation generated gen production produced inverter yield wind"
)
STORED = _words("battery powerwall")

# Which phase, leg or tariff of it.
TARIFF_MARKS = _words("t tariff tarief tarif rate")
PART_MARKS = TARIFF_MARKS | _words("l p ph phase leg line fase main")
TARIFFS = _words(
    "day night peak offpeak midpeak shoulder low high normal "
    "dag nacht dal piek laag hoog normaal ht nt"
)

# What is measured, where no unit says so.
QUANTITIES = {
    "reactive": _words("reactive react"),
    "apparent": _words("apparent aprt"),
    "voltage": _words("voltage volt volts vrms"),
    "active": _words("power wattage demand leistung vermogen puissance"),
    "energy": _words("energy energie"),
    "current": _words("current intensity amp amps amperes amperage irms"),
}
SYMBOLS = {"q": "reactive", "s": "apparent", "u": "voltage", "i": "current", "f": "other"}
EXTREMES = _words("min max minimum maximum")
NOT_ELECTRICITY = _words("gas water")
ELECTRIC_USES = _words("hot heater pump")
NOT_POWER = _words(
    "temperature temp humidity pressure irradiance illuminance lux co2 carbon emissions "
    "factor pf cos cosphi phi angle thd frequency freq hz fund fundamental "
    "cost costs price charges eur usd gbp percent soc rssi signal linkquality uptime "
    "id serial number status quality flag issues count duration unix epoch timestamp time "
    "year month weekday hour forecast balance unmetered untracked remainder always"
)
MEANS = _words("mean avg average")
VALUES = MEANS | _words("value state reading read volume quantity")
RUNNING = _words("cumulative counter lifetime today")
FILLERS = (
    VALUES
    | RUNNING
    | _words(
        "sensor meter electric electrical electricity elec elektriciteit stroom strom active "
        " act real rms instantaneous now "
        "interval received stand register index daily in from of per hh half hourly"
    )
)
END = _words("end ending ended ends until to stop tot eind bis ende fin")
