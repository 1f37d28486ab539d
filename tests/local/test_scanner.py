import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moot.models.local.guesses import Guesser
from moot.models.local.rules import Rules
from moot.models.local.scanner import Scanner
from moot.prompts.forms import Form
from moot.protocol.replies import Ballot


def after(text, schema=None, **words):
    return Scanner(Rules(schema or {}, words)).after(text.encode())


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(st.dictionaries(st.text(), values, max_size=4), st.integers(1, 9))
def test_output_is_compact_however_it_is_cut_into_tokens(value, size):
    data, place, written = json.dumps(value, ensure_ascii=False).encode(), after(""), b""
    for start in range(0, len(data), size):
        place = place.after(data[start : start + size])
        written += place.written
    assert written.decode() == json.dumps(value, ensure_ascii=False, separators=(",", ":"))


@pytest.mark.parametrize(
    ("text", "allowed"),
    [
        ('{"a": ""', False),
        ('{"a": "one two"', False),
        (r'{"a": "one\ntwo three"', True),
        (r'{"a": "one \"two\"', True),
        ('{"a": ["one two three", "four"', False),
        ('{"a": "}, ', False),
        ('{"a": []', True),
        ('{"a": null', True),
        ('{"b": ""', True),
        ('{"a": "我们应该先修建地铁和公交"', True),
        ('{"b": ["x", "y",', True),
        ('{"b": ["x", "x",', False),
        ('{"b": 0.25', True),
        ('{"b": 0.9999999', False),
    ],
)
def test_what_may_be_written(text, allowed):
    assert after(text, a=(3, 9)).allowed == allowed


@pytest.mark.parametrize(
    ("rest", "allowed"),
    [('"A", "A', True), ('"A", "A"', False), ('"AB", "AB', False), ('"B", "A", "AB",', False)],
)
def test_a_ranking_names_each_label_once(rest, allowed):
    schema = Form(Ballot, {"ranking": ["A", "AB", "B"]}).schema
    assert after('{"ranking": [' + rest, schema, ranking=(5, 9)).allowed == allowed


@pytest.mark.parametrize(
    ("text", "upcoming", "closes"),
    [
        ("Too short.", " And", False),
        ("This is long enough.", " And", True),
        ("This is long enough", " and", False),
        ("This one will cost 3.", "5", False),
        ("Take some kind, e.g.", " this", False),
        (r"These are the steps\n2.", " Dig", False),
        ("These are the steps:", "\n", False),
        ("- a list item here", "\n", True),
        (r"- a list item here\n", "-", True),
        (r"Run it so:\n```\nx = 1", "\n", False),
        ("我们应该先修建地铁和公交专用道。", "然", True),
        ("and so on " * 10, " and", True),
        ("a" * 400, "a", True),
    ],
)
def test_a_long_string_ends_with_its_sentence(text, upcoming, closes):
    assert after('{"a": "' + text, a=(1, 4)).should_close(upcoming.encode()) == closes


@pytest.mark.parametrize("size", [1, 3, 200])
@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("It is 42. The key insights", "It is 42. "),
        ("It is 42.\n**Key Insights", "It is 42.\n"),
        ("It is 42. The key is to multiply. The", "It is 42. The key is to multiply. The"),
        ("Yes. Key insights come too early to end", "Yes. Key insights come too early to end"),
    ],
)
def test_prose_that_runs_on_into_a_later_field_ends_before_it(said, kept, size):
    place = after("", {"properties": {"a": {}, "key_insights": {}}}, a=(3, 50))
    data, written = json.dumps({"a": said}).encode()[:-2], b""
    for start in range(0, len(data), size):
        place = place.after(data[start : start + size])
        written += place.written
    assert place.should_close(b":") == (said != kept)
    assert json.loads(written + place.after(b'"}').written) == {"a": kept}


def test_the_model_reads_a_description_and_the_caller_gets_the_key():
    schema = {"properties": {"a": {"description": 'say "why"'}, "b": {}}, "required": ["a"]}
    [shown, _] = Rules(schema, {}).schema["properties"]
    place = after(json.dumps({shown: "too short"})[:-1], schema, a=(3, 9))
    assert 'say "why"' in shown
    assert (place.written, place.allowed) == (b'{"a":"too short"', False)


@pytest.mark.parametrize(
    ("threads", "waiting", "idle", "expected"),
    [(2, 0.7, 0, 1), (1, 0.9, 0, 1), (1, 0, 0.1, 1), (1, 0, 0.9, 2), (8, 3, 0, 5), (5, 0, 9, 8)],
)
def test_threads_follow_the_cores_that_are_free(threads, waiting, idle, expected):
    pytest.importorskip("torch")
    from moot.models.local.cores import threads_for

    assert threads_for(threads, 8, waiting, idle) == expected


def test_guesses_continue_the_longest_recent_match():
    guesser = Guesser()
    assert guesser.guess([1, 2, 3, 4, 5, 6, 7, 8, 3, 4, 9]) == []
    assert guesser.guess([1, 2, 3, 4, 5, 6, 7, 8, 3, 4, 9, 1, 2, 3, 4]) == [5, 6, 7]
