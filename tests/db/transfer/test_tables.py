import re

import pytest
from django.core.management import CommandError

from tests.db.transfer.samples import reasons, transcripts
from tests.support import ok

LOG = """conversation_id,user,role,text,timestamp
a,mei,user,"Is the café open, today?",2026-03-14T09:30:00Z
b,ann,user,=1+1,2026-03-02T10:00:00Z
a,mei,assistant,"Until five.
It’s ""busy"".",2026-03-14T09:31:00Z
"""
SAID = {"a": ["Is the café open, today?", 'Until five.\nIt’s "busy".'], "b": ["=1+1"]}
TIMES = ["2026-03-02T10:00:00Z", "2026-03-14T09:30:00Z", "2026-03-14T09:31:00Z"]
HEADER, FIRST, OTHER, REPLY = LOG.split("\n", 3)


def dated(*spellings):
    log = LOG
    for time, spelling in zip(TIMES, spellings, strict=True):
        log = log.replace(time, spelling)
    return log


def separated_by(mark):
    return LOG.replace(",", mark).replace(f"open{mark}", "open,")


VARIANTS = {
    "clean": LOG,
    "bom-crlf": LOG.replace("\n", "\r\n").encode("utf-8-sig"),
    "cp1252": LOG.encode("cp1252"),
    "utf-16-tabs": separated_by("\t").encode("utf-16"),
    "semicolons": "sep=;\n" + separated_by(";"),
    "title-blanks": f"Support chats, March\n,,,,\n\n{HEADER}\n\n{FIRST}\n,,,,\n{OTHER}\n{REPLY}\n",
    "other-names": LOG.replace(HEADER, "Session ID,Customer,SENDER,Message,Sent At")
    .replace(",user,", ",Customer,")
    .replace(",assistant,", ",BOT,"),
    "latest-first": f"{HEADER}\n{REPLY}{FIRST}\n{OTHER}\n",
    "day-first": dated("02/03/2026 10:00", "14/03/2026 09:30", "14/03/2026 09:31"),
    "month-first": dated("3/2/26 10:00 AM", "3/14/26 9:30 AM", "3/14/26 9:31 AM"),
    "words": dated("2 March 2026 11:00 GMT+1", '"Mar 14, 2026 at 9:30"', "14-Mar-26 04:31 EST"),
    "numbers": dated("46083.41666667", "1773480600", "1773480660000000"),
    "two-columns": LOG.replace("timestamp", "date,time")
    .replace("T09", ",09")
    .replace("T10", ",10"),
}


def times(api):
    return sorted(turn["at"] for key in transcripts(api) for turn in api.turns(key))


@pytest.mark.parametrize("name", VARIANTS)
def test_a_log_as_people_save_it_gives_the_same_result(load, api, name):
    load(VARIANTS[name])
    assert transcripts(api) == SAID
    assert times(api) == TIMES
    assert {t["thread"]: t["user"] for t in api.items("threads")} == {"a": "mei", "b": "ann"}
    assert "Stored nothing" in load(LOG)


def test_day_against_month_is_asked_for(load, api):
    log = dated("02/03/2026 10:00", "04/03/2026 09:30", "04/03/2026 09:31")
    with pytest.raises(CommandError, match=r"line 2: timestamp: 04/03/2026 .* --date-order dmy"):
        load(log)
    assert api.items("threads") == []
    load(log, "--date-order=mdy", "--time-zone=Europe/Lisbon")
    assert times(api) == ["2026-02-03T10:00:00Z", "2026-04-03T08:30:00Z", "2026-04-03T08:31:00Z"]


def test_a_short_year_may_come_first(load, api):
    log = dated("26-03-02 10:00", "26-03-14 09:30", "26-03-14 09:31")
    assert "--date-order ymd" in load(log, "--dry-run")
    assert "--date-order" not in load(log, "--date-order=ymd")
    assert times(api) == TIMES


def test_a_bad_row_is_named_and_can_be_mended_later(load, api):
    damaged = LOG.replace("2026-03-14T09:30:00Z", "09:30") + "c,bo,wizard,Hi,\nc,bo\n"
    with pytest.raises(CommandError) as refusal:
        load(damaged)
    assert sorted(reason[:24] for reason in reasons(refusal)) == [
        "line 2: timestamp: must ",
        "line 6: 'wizard' is neit",
        "line 7: the row has 2 ce",
    ]
    assert "line 2: timestamp: must be a date" in min(reasons(refusal))
    assert transcripts(api) == {"a": SAID["a"][1:], "b": SAID["b"]}
    assert "Stored 1 turn." in load(LOG)
    assert "Stored nothing" in load(LOG)


def test_a_stray_quote_costs_only_its_row(load, api):
    log = 'chat,role,text\na,user,"Oops\na,bot,"Yes" it is\nb,user,"One,\ntwo" \n'
    with pytest.raises(CommandError) as refusal:
        load(log)
    assert reasons(refusal) == ["line 2: a quote is opened and never closed."]
    assert {key: said[0].strip() for key, said in transcripts(api).items()} == {
        "a": '"Yes" it is',
        "b": "One,\ntwo",
    }


def test_what_is_not_read_is_said(load):
    report = load("role,text,Horodatage\nuser,Salut,2026-03-14\n")
    assert "not read: 'Horodatage'" in report
    assert "give no time" in report


def test_next_months_log_continues_a_conversation(load, api):
    load(LOG)
    later = f"{HEADER}\nb,ann,user,=1+1,2026-04-02T10:00:00Z\nb,ann,bot,2,2026-04-02T10:00:01Z\n"
    load(later)
    load(later)
    assert transcripts(api)["b"] == ["=1+1", "=1+1", "2"]


def test_speakers_may_be_names(load, api):
    log = "chat,speaker,text\n1,Mei,Hello\n1,Ava,Hi Mei\n"
    with pytest.raises(CommandError, match="--assistant"):
        load(log)
    load(log, "--assistant=ava")
    assert [(t["role"], t["speaker"]) for t in api.turns("1")] == [
        ("user", "Mei"),
        ("assistant", "Ava"),
    ]


def test_a_row_may_hold_a_whole_exchange(load, api):
    load("session,user_id,question,answer\ns,mei,Open?,Yes\ns,mei,Until?,Five\n")
    assert transcripts(api) == {"s": ["Open?", "Yes", "Until?", "Five"]}


WITHOUT_IDS = """user,role,text,timestamp
00123,user,I keep bees  🐝,2026-03-14T23:30:41-02:00
00123,assistant,How many hives?,2026-03-14T23:30:55-02:00
00123,user,007,2026-03-14T23:31:09-02:00
00456,user,=1+1,2026-03-15T10:00:30-02:00
"""
SAVED_AGAIN = """user;role;text;timestamp\r
123;user;I keep bees ?;14/03/2026 23:30\r
123;assistant;How many hives?;14/03/2026 23:30\r
123;user;7;14/03/2026 23:31\r
456;user;2;15/03/2026 10:00\r
"""


def test_a_table_that_a_spreadsheet_saved_again_adds_nothing_and_brings_nobody_back(api, load):
    load(WITHOUT_IDS)
    before = transcripts(api)
    load(SAVED_AGAIN)
    assert transcripts(api) == before
    ok(api.delete("users/00123"))
    assert "1 conversation erased earlier" in load(SAVED_AGAIN)
    assert [thread["user"] for thread in api.items("threads")] == ["00456"]


def test_nor_a_conversation_that_names_nobody(api, load):
    def nameless(table):
        return "".join(re.split("[,;]", row, maxsplit=1)[1] for row in table.splitlines(True))

    load(nameless(WITHOUT_IDS))
    ok(api.delete(f"threads/{api.items('threads')[0]['thread']}"))
    load(nameless(SAVED_AGAIN))
    assert api.items("threads") == []


def test_the_same_words_on_the_next_day_are_another_conversation(api, load):
    for day in (14, 15):
        load(f"user,role,text,at\nmei,user,Status?,2026-03-{day}T09:00:00Z\n")
    assert len(api.items("threads")) == 2


def test_an_id_that_a_spreadsheet_has_rounded_is_refused(load):
    with pytest.raises(CommandError, match="has rounded the id"):
        load("user,role,text\n4.47701E+11,user,Hello\n")


@pytest.mark.parametrize(("user", "saved"), [("+14155550102", "14155550102"), ("Łukasz", "?ukasz")])
def test_an_erased_id_stays_erased_however_a_spreadsheet_spells_it(api, load, user, saved):
    load(f"user,role,text\n{user},user,Hello\n")
    ok(api.delete(f"users/{user}"))
    assert "erased earlier" in load(f"user,role,text\n{saved},user,Hello\n")


def test_the_assistant_may_speak_first_to_the_next_person(api, load):
    load(
        "user,role,text\nal,user,Hi\nal,assistant,Hello\nbo,assistant,It has shipped\nbo,user,Ta\n"
    )
    assert sorted(transcripts(api).values()) == [["Hi", "Hello"], ["It has shipped", "Ta"]]
