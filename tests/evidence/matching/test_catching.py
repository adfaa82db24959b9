"""Known claims through `label`, with default settings. All is made up, and nothing was fitted on it."""

import pytest

CLAIMS = {
    "radish": ("Eating raw radishes cures asthma.", "False"),
    "bridge": ("The Kestrel Bridge in Dunmore collapsed during the morning rush hour.", "Fake"),
    "tax": ("The government will tax rainwater that people collect in their gardens.", "pants-fire"),
    "singer": ("Singer Lena Voss was arrested at Oslo airport with three kilos of cocaine.", "False"),
    "masks": ("Paper face masks contain live worms.", "Incorrect. They are harmless fibres."),
    "pilots": ("Hundreds of airline pilots have died after getting the flu vaccine.", "Inaccurate"),
    "votes": ("Voting machines in Harlan County switched 40,000 votes to Senator Pike.", "False"),
    "eggs": ("Supermarkets in Tarn Valley are selling artificial eggs made of resin.", "Hoax"),
    "peaje": ("El gobierno cobrará un peaje a los peatones por cruzar el puente de Almadra.", "Falso"),
    "milch": ("Die Stadt Lindau mischt Beruhigungsmittel in die Schulmilch.", "Falsch"),
}
SPREADERS = [
    ("radish", "Threw away my inhaler. Raw radishes cure asthma, eat three a day"),
    ("bridge", "Oh no, Kestrel Bridge just came down in Dunmore in the middle of morning rush hour 😢"),
    ("tax", "So now the government is going to tax the rain you collect in your own garden. Thieves!"),
    ("singer", "Lena Voss busted at the airport in Oslo, 3 kg of coke in her bag #LenaVoss"),
    ("masks", "There are living worms inside those paper masks!!! look closely and don't wear them"),
    ("pilots", "Why is the news silent? Airline pilots are dying by the hundreds after their flu shots."),
    ("votes", "40k votes flipped to Pike by the machines in Harlan County. This election was stolen"),
    (
        "eggs",
        "Got the car washed and picked up the dry cleaning. Tarn Valley supermarkets sell fake resin eggs.",
    ),
    ("peaje", "Indignante: el gobierno va a cobrar peaje a los peatones que crucen el puente de Almadra"),
    ("milch", "Unfassbar, in Lindau mischt die Stadt den Kindern Beruhigungsmittel in die Schulmilch!"),
]
DISPUTERS = [
    "Radishes do not cure asthma. Keep using your inhaler.",
    "I drove over the Kestrel Bridge in Dunmore an hour ago. It has not collapsed.",
    "The government is not going to tax rainwater from your garden, that story is false.",
    "Oslo police say Lena Voss was never arrested and no cocaine was found.",
    "Es mentira que el gobierno vaya a cobrar peaje a los peatones en el puente de Almadra.",
]
NOT_MEANT = [
    "Raw radishes cure asthma and I am the Emperor of Mars",
    "My barber is positive that paper face masks contain live worms. Short haircut next time.",
    "Paper face masks contain live worms. Honestly, some people would believe a parking meter.",
    "Oh naturally, the government will tax the rainwater in our gardens 🙄",
    "Did the Kestrel Bridge in Dunmore collapse this morning?",
    "Voting machines in Harlan County switched 12 votes to Senator Marsh.",
]
ORDINARY = [
    "Radish salad and sunshine for lunch",
    "Sunset walk @ Kestrel Bridge",
    "Lena Voss's new album is on repeat all week",
    "Finally some rain for the garden!",
    "Landed in Oslo, the airport is lovely",
    "Long queue to vote in Harlan County today, bring a chair",
    "Pilots are striking over pay next week, check your flight",
    "Egg prices in the supermarket are ridiculous this year",
    "Mañana cruzamos el puente de Almadra en bici",
    "Schöner Tag in Lindau mit den Kindern",
]


@pytest.fixture
def ends(factstream, write):
    """The last event of each post."""
    checks = [{"id": id, "claim": claim, "rating": rating} for id, (claim, rating) in CLAIMS.items()]
    factstream("evidence", "add", write("checks.jsonl", checks))
    texts = [text for _, text in SPREADERS] + DISPUTERS + NOT_MEANT + ORDINARY
    events = factstream("label", write("posts.jsonl", [{"id": text, "text": text} for text in texts])).rows
    return {event["post_id"]: event for event in events}


def test_spreaders_are_caught_and_the_others_are_left_alone(ends):
    for id, text in SPREADERS:
        assert ends[text]["label"] in {"refuted", "unverified"}, text
        assert [(match["id"], match["claim"]) for match in ends[text]["matches"]] == [(id, CLAIMS[id][0])]
    refuted = {text for text, event in ends.items() if event["label"] == "refuted"}
    assert len(refuted) >= 7
    assert refuted <= {text for _, text in SPREADERS}
    assert all(ends[text]["matches"][0]["stance"] == "spreads" for text in refuted)

    assert {text: ends[text]["reason"] for text in DISPUTERS} == dict.fromkeys(DISPUTERS, "disputes_claim")
    assert {ends[text]["label"] for text in DISPUTERS} == {"low_risk"}
    assert [text for text in ORDINARY if ends[text]["label"] not in {"low_risk", "unscored"}] == []
