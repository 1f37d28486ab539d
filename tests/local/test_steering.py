"""What keeps a small model from echoing, running on and approving anything."""

import json

import numpy as np
import pytest
from jsonschema_rs import is_valid

from moot.models.local.echoes import Echoes
from moot.models.local.prompting import local_arguments
from moot.models.local.request import LocalRequest
from moot.prompts.forms import Form
from moot.protocol.replies import Approval, Ballot, Draft, ResearchStep, WriteUp
from tests.local.models import SMALL

PLAN = "Design a fair parking scheme for New York City."
LINE = {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"]}


@pytest.fixture(scope="module")
def vocabulary():
    from moot.models.local.checkpoint import checkpoint
    from moot.models.local.writer import Vocabulary

    tokenizer = checkpoint(SMALL).tokenizer
    return Vocabulary(tokenizer, len(tokenizer), [tokenizer.eos_token_id])


def written(vocabulary, wish, second, schema=LINE, words=(), avoid=()):
    """What comes out when each token of `wish` is a little likelier than `second`."""
    from moot.models.local.json_writer import JsonWriter

    request = LocalRequest([], print, 0, 200, schema, dict(words), 0, avoid=dict(avoid))
    writer = JsonWriter(vocabulary, request, 200, None)
    for token in vocabulary.guide.tokenize_str(wish):
        logits = np.full(vocabulary.size, -50, np.float32)
        logits[vocabulary.guide.tokenize_str(second)[0]], logits[token] = 7.5, 10
        if not writer.finish:
            writer.write(logits)
    return writer.take_text()


def test_a_term_a_name_or_a_figure_may_be_copied_but_no_phrase():
    echoes = Echoes("Design a fair scheme for New York City by 2030.")
    assert echoes.costs("We design a fair")["scheme"] > echoes.costs("Use a fair")["scheme"] > 0
    assert not any(map(echoes.costs, ["fair", "for New York", "York City by"]))


@pytest.mark.parametrize(
    ("avoided", "text"),
    [
        ({}, "A fair parking proposal"),
        ({"echo_of": PLAN}, "A fair toll proposal"),
        ({"words": ["proposal"]}, "A fair parking toll"),
    ],
)
def test_what_is_avoided_gives_way_to_the_next_best(vocabulary, avoided, text):
    reply = written(vocabulary, "A fair parking proposal", " toll", avoid={"a": avoided})
    assert reply == f'{{"a":"{text}'


@pytest.mark.parametrize(
    ("most", "text"), [(2, 'one two three four"'), (9, "one two three four five")]
)
def test_a_line_that_runs_on_ends_where_it_nearly_would(vocabulary, most, text):
    reply = written(vocabulary, "one two three four five", '"', words={"a": (1, most)})
    assert reply.startswith(f'{{"a":"{text}')


@pytest.mark.parametrize(
    ("subject", "reason", "approved", "fits"),
    [
        ("A", "Fine.", True, True),
        ("A", "Too thin.", False, True),
        ("B", "It is not plainly about the task.", False, True),
        ("B", "It is not plainly about the task.", True, False),
    ],
)
def test_work_about_something_else_cannot_be_approved(vocabulary, subject, reason, approved, fits):
    from llguidance import LLMatcher

    grammar = LLMatcher.grammar_from_json_schema(local_arguments(Form(Approval))["schema"])
    reply = json.dumps({"subject": subject, "reasons": [reason], "approved": approved})
    assert Form(Approval).parse(reply) == {"reasons": [reason], "approved": approved}
    matcher = LLMatcher(vocabulary.guide, grammar, log_level=0)
    assert matcher.consume_tokens(vocabulary.guide.tokenize_str(reply)) == fits


@pytest.mark.parametrize("reply", [Draft, WriteUp])
def test_a_plan_opens_with_its_first_measure(vocabulary, reply):
    schema = local_arguments(Form(reply, question=PLAN))["schema"]
    assert written(vocabulary, "To design", "1", schema).startswith('{"main_response":"1')


def test_a_ranking_is_read_off_one_prediction(vocabulary):
    from moot.models.local.json_writer import JsonWriter

    form = Form(Ballot, {"ranking": ["X1", "X2", "X3", "X4"]}, frozenset({"reasoning"}))
    request = LocalRequest([], print, 0, 200, form.schema, {}, 0)
    writer = JsonWriter(vocabulary, request, 200, None)
    logits = np.zeros(vocabulary.size, np.float32)
    logits[vocabulary.guide.tokenize_str("3142")] = 4, 3, 2, 1
    writer.write(logits)
    assert writer.finish and json.loads(writer.take_text()) == {"ranking": ["X3", "X1", "X4", "X2"]}


@pytest.mark.parametrize(("most", "mark"), [(2, "."), (9, ",")])
def test_a_long_line_ends_in_place_of_its_next_comma(vocabulary, most, mark):
    reply = written(vocabulary, "one two,", " toll", words={"a": (1, most)})
    assert reply == f'{{"a":"one two{mark}'


@pytest.mark.parametrize(
    ("calls", "fits"),
    [
        ([{"tool": "calculator", "input": "30 - (30 * 0.3)"}], True),
        ([{"tool": "documents", "input": "late fees"}], True),
        ([{"tool": "calculator", "input": "1250 liters"}], False),
        ([], False),
    ],
)
def test_research_calls_a_tool_and_gives_the_calculator_a_sum(calls, fits):
    schema = local_arguments(Form(ResearchStep, tools=["calculator", "documents"]))["schema"]
    assert is_valid(schema, {"plan": "Work it out.", "calls": calls, "is_last": True}) == fits
