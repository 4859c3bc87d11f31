"""Countries by their ISO 3166 codes, named as search services name them."""

_NAMES = """
    AE united arab emirates, AF afghanistan, AL albania, AM armenia, AO angola, AR argentina, AT austria,
    AU australia, AZ azerbaijan, BA bosnia and herzegovina, BD bangladesh, BE belgium, BG bulgaria,
    BH bahrain, BO bolivia, BR brazil, BY belarus, CA canada, CH switzerland, CL chile, CM cameroon, CN china,
    CO colombia, CR costa rica, CU cuba, CY cyprus, CZ czech republic, DE germany, DK denmark,
    DO dominican republic, DZ algeria, EC ecuador, EE estonia, EG egypt, ES spain, ET ethiopia, FI finland,
    FR france, GB united kingdom, GE georgia, GH ghana, GR greece, GT guatemala, HN honduras, HR croatia,
    HU hungary, ID indonesia, IE ireland, IL israel, IN india, IQ iraq, IR iran, IS iceland, IT italy,
    JM jamaica, JO jordan, JP japan, KE kenya, KH cambodia, KR south korea, KW kuwait, KZ kazakhstan,
    LB lebanon, LK sri lanka, LT lithuania, LU luxembourg, LV latvia, MA morocco, MD moldova, MN mongolia,
    MT malta, MX mexico, MY malaysia, NG nigeria, NL netherlands, NO norway, NP nepal, NZ new zealand,
    OM oman, PA panama, PE peru, PH philippines, PK pakistan, PL poland, PT portugal, PY paraguay, QA qatar,
    RO romania, RS serbia, RU russia, SA saudi arabia, SE sweden, SG singapore, SI slovenia, SK slovakia,
    SN senegal, TH thailand, TN tunisia, TR turkey, TW taiwan, TZ tanzania, UA ukraine, UG uganda,
    US united states, UY uruguay, UZ uzbekistan, VE venezuela, VN vietnam, ZA south africa, ZW zimbabwe
"""

COUNTRY_NAMES = dict(entry.strip().split(" ", 1) for entry in _NAMES.split(","))
"""Lower-case English names of countries by two-letter code, for services that take a name."""
