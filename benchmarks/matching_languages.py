"""Tries the configured models on fact-checks in seven languages.

    python benchmarks/matching_languages.py DATA

DATA holds claimreview/. The posts below are model-written retellings of those reviews' claims, and are far
too few to measure accuracy: they show whether a language works at all.
"""

import sys
import tempfile
from pathlib import Path

from streams.app.evidence import open_evidence
from streams.evidence.files import read_evidence
from streams.evidence.ratings import read_rating
from streams.settings import load_settings

# For each review's file: a post in its language, and one in English.
RETOLD = {
    "afp_checamos": (
        "Soros admitiu a um jornal da Alemanha que vai pagar grupos de ódio para destruir os EUA",
        "Soros told a German newspaper he will fund black hate groups to bring down the US",
    ),
    "aos_fatos": (
        "Absurdo! Nesse vídeo o doutor Drauzio manda a criançada usar droga",
        "In this video Drauzio Varella tells kids to take drugs",
    ),
    "afp_factual_usa": (
        "Si tu apellido está en este listado puedes pedir la ciudadanía española",
        "Spain will give you citizenship if your surname is on this list",
    ),
    "efe_verifica": (
        "Un jefe de policía de Valencia dice que casi todos los arrestados en España son de fuera",
        "A Valencia police chief says nearly everyone arrested in Spain is a foreigner",
    ),
    "afp_faktencheck": (
        "Unglaublich, Leipzigs altes Rathaus ist einfach im Boden versunken",
        "The old town hall of Leipzig has sunk into the ground",
    ),
    "twenty_minutes_claim_review_page": (
        "Nos écoles passent sous silence ce que l'URSS a fait pour gagner la guerre en 1945",
        "Schools play down the role of the USSR in winning the Second World War",
    ),
    "vishvas_news": (
        "प्रियंका गांधी और वाड्रा का निकाह एक मौलवी ने पढ़वाया था",
        "Priyanka Gandhi and Robert Vadra were married by a Muslim cleric",
    ),
    "hindi_boom_live": (
        "सिरोही के महादेव मंदिर में हर रात चीते आकर पुजारी के साथ सोते हैं",
        "A family of cheetahs comes to sleep with the priest of a Rajasthan temple every night",
    ),
    "tfc_taiwan_missing_page": (
        "聽說安倍晉三得了癌症，而且已經擴散到肝了",
        "Shinzo Abe has cancer and it has spread to his liver",
    ),
}
UNRELATED = [
    "Hoje levei as crianças ao parque e gravei um vídeo lindo",
    "La selección de España ganó el partido de ayer en Valencia",
    "Das Wetter in Leipzig ist heute wirklich schön",
    "Demain c'est la rentrée à l'école pour ma fille",
    "आज दिल्ली में मौसम बहुत अच्छा है और हम पार्क जा रहे हैं",
    "मेरी बहन की शादी अगले महीने राजस्थान में है",
    "今天天氣很好，我們去公園散步。",
]


def main(data: Path, home: Path) -> None:
    settings = load_settings().model_copy(update={"home": home})
    files = sorted((data / "claimreview").glob("*.json"))
    reviews = {file.stem: review for file in files for review in read_evidence([file], settings)}
    evidence_store = open_evidence(settings)
    evidence_store.update(reviews.values())
    index = evidence_store.current()
    print(f"{len(reviews)} reviews read from {len(files)} files")
    print("neither true nor false:", [r.rating for r in reviews.values() if not read_rating(r.rating)])

    for side, language in enumerate(["the review's language", "English"]):
        posts = {reviews[name].id: pair[side] for name, pair in RETOLD.items()}
        first = sum(index.nearest(post, 1)[0][0].id == id for id, post in posts.items())
        matched = sum(id in {match.id for match in index.match([post])[0]} for id, post in posts.items())
        print(f"of {len(posts)} posts in {language}: {first} ranked first, {matched} matched")
    print(f"of {len(UNRELATED)} unrelated posts: {sum(map(bool, index.match(UNRELATED)))} matched")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
