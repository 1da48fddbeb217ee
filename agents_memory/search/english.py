"""What the word index knows of English, beyond its stemmer."""

# Indexed like any word, but left out of a query that has others.
_FUNCTION_WORDS = """
    a about again all also am an and any are as at be been being both but by can could d did do
    does doing each ever for from get got had has have having he her him his how i if in into is it
    its just kind kinds likely ll long m many me mention mentioned might more most much my no not
    of often on or other our out over please re remember remind s she should so some t tell than
    that the their them there these they this those to type types up us ve very was we were what
    when where which who whom why will with would you your
"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())

# Forms that no stemmer can trace, without those that are also common nouns ("left", "rose").
_IRREGULAR = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, child children, choose chose chosen, come came, draw drew drawn, drink drank,
    drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought,
    find found, fly flew flown, foot feet, forget forgot forgotten, give gave given, go went gone,
    grow grew grown, hear heard, hold held, keep kept, know knew known, lead led, lend lent,
    lose lost, make made, man men, mean meant, meet met, pay paid, ride rode ridden, run ran,
    say said, see saw seen, sell sold, send sent, sing sang sung, sit sat, sleep slept,
    speak spoke spoken, spend spent, stand stood, steal stole stolen, swim swam, take took taken,
    teach taught, think thought, throw threw thrown, tooth teeth, wake woke, wear wore worn,
    win won, woman women, write wrote written
"""
IRREGULAR = {form: base for base, *forms in map(str.split, _IRREGULAR.split(",")) for form in forms}
