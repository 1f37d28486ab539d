import random
from itertools import combinations

import pytest

from moot.protocol.equality import group_answers, same_answer, values_differ

SAME = [
    ["84", "84 eggs", "$84", "**84**", r"\boxed{84}", "84.", "84.00", "**84** eggs", "84 dollars"],
    ["84", r"$\boxed{\$84}$", r"\(84 \text{ eggs}\)", "`84`", "**Answer:** 84", "7 * 12 = 84"],
    ["0.35", "35%", "35 percent", ".350", r"35\%", "0,35", "7/20", r"\frac{7}{20}"],
    ["1,200", "1200.0", "1 200", "1.200,00 €", "1.2e3", "1.2 thousand", "1{,}200"],
    ["60", "60%"],
    ["-5", "−$5", "$-5", "x = -5"],
    ["5 kg", "5kg", "5 Kilograms", "5 KG", "five", "about 5"],
    ["10 mph", "10 miles per hour", "10 mi/h", "10"],
    ["$25,000/month", "25000 dollars per month", "25000"],
    ["1 egg", "1", "one egg"],
    ["5 minutes", "5 min", "5 mins"],
    ["5 MB", "5MB", "5 megabytes"],
    ["$3.10", "3.1 dollars", "3.10"],
    ["2.000", "2.000 Euro"],
    ["Use Postgres.", "use  postgres", "**Use Postgres**", '"Use Postgres."', "Use **Postgres**."],
    ["Spend $1,200,000.50 at 10.0%", "spend $1200000.5 at 10%"],
    ["Yes", "yes!", "The answer is yes."],
]
NOT_FIVE = """5 million|5 millions|5 Millionen|5 millones|5万|5k|5M|5 M|$5m|5 dozen|5 dozens|5 or 6
|5 or more|5 plus|5 less|5+|not 5|at least 5|<5|x >= 5|x != 5|-5|5!|5²|5x|5 pi|5 squared|5 thirds
|5 tenths|5th|5 May|5 pm|5 BC|5:00|5-6|5 to 6|5/6|5.000|05|5.0.0|5...|Plan 5|5 years ago
|5 is wrong|x = 4, y = 5|[5]|5 per thousand"""
APART = [
    ("Ship on Friday", "Do not ship on Friday"),
    ("Python 3.10", "Python 3.1"),
    ("3.10", "3.1"),
    ("Plan 1", "Option 1"),
    ("2.000", "2000"),
    ("Pay €2.000", "Pay €2"),
    ("5 kg", "5 lb"),
    ("5 kg", "$5"),
    ("5 cats", "5 dogs"),
    ("$5", "5 euros"),
    ("$5", "5 cents"),
    ("5 MB", "5 Mb"),
    ("Draw 5 MW", "Draw 5 mW"),
    ("5 m", "5 ms"),
    ("5 feet", "5 square feet"),
    ("$5 per hour", "$5 per day"),
    ("0.5", "0.5%"),
    ("200%", "$2"),
    ("1990", "1990s"),
    ("1", "1 January"),
    ("1/2", "2/4"),
    ("1/2/2024", "2/1/2024"),
    ("x = 5", "y = 5"),
    ("2 + 2 = 4", "1 + 3 = 4"),
    ("[1,200]", "[1200]"),
    ("2**3**2", "232"),
    (r"2\frac{1}{2}", "21/2"),
    ("__init__", "init"),
    ("C++", "C"),
    ("Austria", "Australia"),
    *(("5", other.strip()) for other in NOT_FIVE.split("|")),
]


def partition(answers):
    return sorted(sorted(answers[n] for n in group) for group in group_answers(answers))


@pytest.mark.parametrize("answers", SAME, ids=lambda answers: answers[1])
def test_one_answer_written_in_several_ways(answers):
    assert partition(answers) == [sorted(answers)]


@pytest.mark.parametrize(("a", "b"), APART)
def test_two_values_stay_apart(a, b):
    assert not same_answer(a, b)


@pytest.mark.parametrize(
    ("answers", "groups"),
    [
        (["90", "84", "84 eggs", "$84", "90"], [[0, 4], [1, 2, 3]]),
        (["2", "2", "2.000", "2.000", "2.000"], [[0, 1], [2, 3, 4]]),
        (["5 kg", "5", "5 lb", "5 kilos", "5.0"], [[0, 3], [1, 4], [2]]),
        (["35", "35%", "0.35"], [[0], [1, 2]]),
        (["2%", "2", "200%"], [[0], [1], [2]]),
        ([], []),
    ],
)
def test_no_answer_bridges_two_others(answers, groups):
    assert group_answers(answers) == groups


def test_order_never_matters_and_every_pair_in_a_group_is_equal():
    rng = random.Random(0)
    pool = sorted({answer for answers in SAME + APART for answer in answers})
    for _ in range(300):
        digit = rng.choice("1235")
        answers = rng.choices([answer for answer in pool if digit in answer], k=12)
        groups = partition(answers)
        assert partition(rng.sample(answers, k=12)) == groups
        assert all(same_answer(*pair) for group in groups for pair in combinations(group, 2))


def test_numbers_group_by_value_alone():
    rng = random.Random(1)
    forms = ["{}", "{:,}", "${:,}.00", "**{}**", r"\boxed{{{}}}", "{:,} eggs.", "{}.0"]
    for _ in range(200):
        base = rng.randrange(10 ** rng.randint(1, 20))
        numbers = rng.choices([base, base + 1, -base - 1, base * 10, base * 1000], k=8)
        groups = group_answers([rng.choice(forms).format(number) for number in numbers])
        assert groups == [
            [n for n, number in enumerate(numbers) if number == it] for it in dict.fromkeys(numbers)
        ]


def test_any_text_is_read_without_error_and_equals_itself_in_capitals():
    rng = random.Random(2)
    pieces = [*'0159.,-/e$%*`"\\{}= ', "000", " kg", " per ", "9" * 5000]
    for _ in range(2000):
        text = "".join(rng.choices(pieces, k=rng.randint(0, 7)))
        assert same_answer(text, f" {text.upper()}\n")


@pytest.mark.parametrize(
    ("a", "b", "differ"),
    [
        ("84 eggs", "$90", True),
        ("5 kg", "5 lb", True),
        ("2", "2.000", True),
        ("Yes.", "**No**", True),
        ("true", "no", True),
        ("yes", "True", False),
        ("0.35", "35%", False),
        ("84", "She sells ninety", False),
        ("Use Postgres", "Use MySQL", False),
    ],
)
def test_only_plain_values_are_known_to_differ(a, b, differ):
    assert values_differ(a, b) is values_differ(b, a) is differ
