"""Common scales of worded answers."""

# Each runs from low to high, with "|" between its steps. Questionnaires disagree on the order of
# wordings that are joined by "~", so two of those in one item leave its order in doubt.
_SCALES = (
    "false|true",
    "no~n|probably not|maybe~sometimes|probably|yes~y",
    "definitely not|probably not|might or might not|probably yes|definitely yes",
    "absent|present",
    "negative|neutral|positive",
    "incorrect|correct",
    "none~never~not at all|almost never~hardly ever~very rarely|rarely~seldom~once in a while|"
    "occasionally~sometimes|about half the time|fairly often~quite often~often~frequently|"
    "very often~very frequently~usually~most of the time|almost always~nearly always|"
    "always~all the time",
    "none of the time|a little of the time|some of the time|a good bit of the time|"
    "most of the time|all of the time",
    "not at all|several days|more than half the days~over half the days|nearly every day",
    "never|once|twice~more than once|more than twice",
    "never|yearly|less than monthly~less than once a month|monthly~once a month|"
    "less than once a week|weekly~once a week|once or twice a week|"
    "several times a week~three or more times a week|most days|daily or almost daily|"
    "daily~every day",
    "never|former|current",
    "completely disagree|strongly disagree~disagree strongly|"
    "disagree~moderately disagree~mostly disagree|somewhat disagree~tend to disagree|"
    "slightly disagree~disagree a little|"
    "neither agree nor disagree~neither disagree nor agree~neither~neutral~undecided|"
    "agree a little~slightly agree|tend to agree~somewhat agree|"
    "mostly agree~moderately agree~agree|agree strongly~strongly agree|completely agree",
    "extremely dissatisfied|very dissatisfied|dissatisfied|somewhat dissatisfied|"
    "neither satisfied nor dissatisfied~neutral|somewhat satisfied|satisfied|very satisfied|"
    "extremely satisfied",
    "extremely unlikely|very unlikely|unlikely|somewhat unlikely|"
    "neither likely nor unlikely~neutral|somewhat likely|likely|very likely|extremely likely",
    "terrible|very poor~very bad|poor~bad|fairly bad~below average|fair~average~ok~neutral|"
    "above average~fairly good|good|very good|excellent",
    "none~no~absent|minimal~very mild|slight~mild|moderate|moderately severe|severe|very severe|"
    "extreme",
    "none|very low|low|medium~middle~mid~moderate~average|high|very high",
    "much worse|worse|somewhat worse|same~the same~about the same~no change|somewhat better|"
    "better|much better",
    "not true|somewhat true~sometimes true|often true|certainly true~very true",
    "none~not at all~not|not very~not too~very little|a little~a little bit~slightly~a bit|"
    "some~somewhat|a moderate amount~moderately~fairly|quite~quite a bit~quite a lot|much|"
    "a lot~very|very much~a great deal|extremely|completely",
    "not sleepy|very sleepy|falls asleep",
    # German, French, Spanish, Portuguese, Italian and Dutch
    "nie~niemals|fast nie~sehr selten|selten|gelegentlich~manchmal|häufig~oft|"
    "meistens~sehr häufig~sehr oft|fast immer|immer",
    "stimme gar nicht zu~stimme überhaupt nicht zu|stimme nicht zu|stimme eher nicht zu|"
    "neutral~teils/teils~teils teils~weder noch|stimme eher zu|stimme zu|"
    "stimme voll zu~stimme voll und ganz zu~stimme völlig zu",
    "trifft gar nicht zu~trifft überhaupt nicht zu|trifft nicht zu|trifft eher nicht zu|"
    "teils/teils~teils teils~weder noch|trifft eher zu|trifft zu|"
    "trifft voll zu~trifft voll und ganz zu~trifft völlig zu",
    "jamais|presque jamais|rarement|parfois~quelquefois|souvent|très souvent|presque toujours|"
    "toujours",
    "pas du tout d'accord|pas d'accord|plutôt pas d'accord|neutre~ni d'accord ni pas d'accord|"
    "plutôt d'accord|d'accord|tout à fait d'accord",
    "nunca|casi nunca~quase nunca|rara vez~raramente|a veces~algunas veces~às vezes|"
    "a menudo~frecuentemente~frequentemente|casi siempre~quase sempre|siempre~sempre",
    "muy en desacuerdo~totalmente en desacuerdo|en desacuerdo|"
    "neutral~ni de acuerdo ni en desacuerdo|de acuerdo|muy de acuerdo~totalmente de acuerdo",
    "mai|quasi mai|raramente|a volte~qualche volta|spesso|quasi sempre|sempre",
    "nooit|bijna nooit|zelden|soms|vaak|meestal|bijna altijd|altijd",
)

# For each scale, a wording's step and its place within the step.
SCALES = [
    {
        wording: (step, place)
        for step, wordings in enumerate(scale.split("|"))
        for place, wording in enumerate(wordings.split("~"))
    }
    for scale in _SCALES
]

# Whole lists of answers, each after any shorter one that it holds. Answers that all belong to one
# of the fixed forms were offered with the steps between them. For a usual form that is only likely.
_FIXED_FORMS = (
    "not at all|several days|more than half the days|nearly every day",
    "not at all|several days|over half the days|nearly every day",
    "none of the time|some of the time|most of the time|all of the time",
    "none of the time|a little of the time|some of the time|most of the time|all of the time",
    "none of the time|a little of the time|some of the time|a good bit of the time|"
    "most of the time|all of the time",
    "strongly disagree|disagree|agree|strongly agree",
    "strongly disagree|disagree|neutral|agree|strongly agree",
    "strongly disagree|disagree|undecided|agree|strongly agree",
    "strongly disagree|disagree|neither agree nor disagree|agree|strongly agree",
    "very dissatisfied|dissatisfied|satisfied|very satisfied",
    "very dissatisfied|dissatisfied|neutral|satisfied|very satisfied",
    "very dissatisfied|dissatisfied|neither satisfied nor dissatisfied|satisfied|very satisfied",
    "very unlikely|unlikely|likely|very likely",
    "very unlikely|unlikely|neutral|likely|very likely",
    "poor|fair|good|excellent",
    "poor|fair|good|very good|excellent",
    "very poor|poor|good|very good",
    "very poor|poor|fair|good|very good",
    "none|moderate|severe",
    "none|mild|moderate|severe|very severe",
    "very low|low|high|very high",
    "very low|low|medium|high|very high",
)
_USUAL_FORMS = (
    "never|sometimes|always",
    "never|sometimes|often|always",
    "never|rarely|sometimes|often|always",
    "never|rarely|sometimes|often|very often",
    "never|almost never|sometimes|fairly often|very often",
    "not at all|a little bit|moderately|quite a bit|extremely",
    "not at all|slightly|moderately|very|extremely",
)
FIXED_FORMS = [tuple(form.split("|")) for form in _FIXED_FORMS]
USUAL_FORMS = [tuple(form.split("|")) for form in _USUAL_FORMS]
