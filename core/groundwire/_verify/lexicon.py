"""The few words that checking a claim must know. All are in lower case."""


def _numbered(*lists: str, first: int = 1, step: int = 1) -> dict[str, int]:
    return {
        word: first + index * step
        for words in lists
        for index, spellings in enumerate(words.split())
        for word in spellings.split("/")
    }


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


NUMBER_WORDS = _numbered(
    "zero one/first two/second/twice three/third four/fourth five/fifth six/sixth seven/seventh eight/eighth "
    "nine/ninth ten/tenth eleven/eleventh twelve/twelfth/dozen thirteen/thirteenth fourteen/fourteenth "
    "fifteen/fifteenth sixteen/sixteenth seventeen/seventeenth eighteen/eighteenth nineteen/nineteenth",
    first=0,
) | _numbered("twenty/twentieth thirty forty fifty sixty seventy eighty ninety", first=20, step=10)

HAN_DIGITS = _numbered("零/〇 一 二/两/兩 三 四 五 六 七 八 九", first=0)

POWERS_OF_TEN = _numbered(
    "十 hundred/百 thousand/k/千/тыс/тысяч/тысячи 万/萬/만 lakh/十万 "
    "million/m/mn/mio/millionen/millions/millón/millones/milhões/milioni/млн/миллиона/миллионов/百万 "
    "crore/千万 亿/億/억 billion/b/bn/mrd/milliarde/milliarden/milliard/milliards/"
    "млрд/миллиарда/миллиардов/十亿 百亿 千亿 trillion/tn/万亿/兆"
)

# Spellings of one unit share a number. Pounds are money or weight, and ¥ is yen or yuan.
UNITS = _numbered(
    "%/percent/％ $/dollar/dollars/usd/美元 €/euro/euros/eur/欧元 ¥/yen/yuan/元/日元 "
    "£/pound/pounds/gbp/lb/lbs/英镑/磅 kg/kilogram/kilograms/kilos/公斤/千克 g/gram/grams/克 "
    "mg/milligram/milligrams/毫克 mcg/µg/microgram/micrograms ton/tons/tonne/tonnes/吨 oz/ounce/ounces "
    "km/kph/kilometer/kilometers/kilometre/kilometres/公里/км mi/mph/mile/miles/英里 "
    "meter/meters/metre/metres/米 cm/centimeter/centimeters/centimetre/centimetres/厘米 "
    "mm/millimeter/millimeters/millimetre/millimetres/毫米 ft/foot/feet/英尺 inch/inches/英寸 yard/yards "
    "acre/acres hectare/hectares/公顷 ml/milliliters/millilitres/毫升 liter/liters/litre/litres "
    "gallon/gallons °c/℃/celsius/摄氏度 °f/℉/fahrenheit/华氏度 ms/milliseconds/毫秒 seconds/秒 "
    "min/minute/minutes/分钟 hour/hours/小时 day/days/天 week/weeks month/months year/years "
    "kb/kilobytes mb/megabytes gb/gigabytes tb/terabytes kw/kilowatts mw/megawatts gw/gigawatts "
    "kwh mwh gwh twh"
)

HEDGES = _set(
    "about almost approximately around nearly over roughly some than under ~ etwa rund environ unos casi "
    "около более почти 约 近 过 超 約"
)

NEGATIONS = _set("not no never cannot without nicht kein keine pas jamais nunca non nao не 不 没 未 无")

WEAK_NEGATIONS = _set("barely few hardly neither nobody none nor nothing nowhere rarely seldom unless")

# What stands before the "t" of "isn't". A form of "do" adds nothing to its verb.
CONTRACTED = {f"{verb}n": verb for verb in _set("are could had has have is should was were would")} | {
    "can": "can",
    "won": "will",
    **dict.fromkeys(("didn", "doesn", "don"), ""),
}

# Who did what to whom is the same without these.
FILLERS = _set("a an the am are is was were be been being has have had")

JOINERS = _set("and or nor as well also both either plus und oder et ou y e o и или")

# Names that these link may change places. "Said" may come before its subject.
MUTUAL = _set(
    """alongside borders equals faced faces joined married marries meet meets met neighbors neighbours played
    plays said says tied v versus vs wed with beside near aka formerly brother sister sibling cousin friend
    adjacent close different next related similar"""
)

RISES = _set("climbed gained grew grown higher increase increased increases rise risen rises rising rose")
FALLS = _set(
    "decline declined decrease decreased decreases dropped fall fallen falling falls fell lower shrank"
)

FUNCTION_WORDS = _set(
    """a about according after again against all also although am among an and another any are around as
    at be because became been before being between both but by can could despite did do does during each
    either following for from further had has have he her here hers him his how however i if in including
    into is it its later many may me meanwhile might more moreover most much must my neither no nor not
    now of on once one only or other our out over per s said same says see several shall she should since
    so some source sources still such t than that the their them then there therefore these they this
    those though through thus to too under unlike until up upon us very via was we well were what when
    where whereas whether which while who whom whose why will with within without would yes yet you your
    ceo dr mr mrs ms eur gbp usd aren couldn didn doesn don hadn hasn haven isn shouldn wasn weren wouldn
    celsius fahrenheit
    al como con de del el en es la las lo los para por que se segun su un una y
    au aux ce cette dans des du elle est et il le les par pour qui selon sur une
    am auf das dem den der die ein eine er fur im ist laut mit nach sie und von zu
    в для и из к как на о он она по с согласно что это"""
)

# These point to a source and claim nothing.
POINTERS = _set(
    """article bibliography citation citations details footnotes info information link links page read reading
    ref reference references website quelle quellen fuente fuentes источник источники
    来源 参考 参考资料 参考文献 参考来源 资料来源 链接 出典"""
)

# A capital at the start of a sentence does not make a name of these.
OPENERS = _set(
    """access add air annual attendance average avoid call cash change check children click climate code
    coffee cost create current customer daily data default demand design early earth eight energy enable
    export fast fewer final find fire first five food former four free fuel full further future global good
    great gross growth half health heat heavy high higher history ice important income industry initial
    install instead interest just keep key land large last late lead less life light like local long low
    lower main major make market men money music national native near net new next nine note often oil old
    older open output overall part pass past people plus police policy poor popular power previous price prior
    private profit public rain rather read real recent regular research revenue run safety sea second security
    set seven short similar six sleep small smaller snow social software soon speed staff standard start state
    stock strong study supply support ten third three time today together tomorrow top total trade traffic try
    turnout two typical update usage use user version voter war water weather wind women work world year
    yesterday young"""
)
