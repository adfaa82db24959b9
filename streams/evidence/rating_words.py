"""The words of publishers' ratings, by language. `ratings.py` reads them in any spelling."""

# "Misleading", "altered", "false headline", "satire" and "unproven" are left out on purpose: such a claim may
# be true in the words that a post uses. So are numeric ratings, whose scales differ and run either way.
FALSE = {
    "ar": "خطأ, خاطئ, زائف, كاذب, مفبرك, غير صحيح, مزيف, خبر كاذب, خبر زائف, ادعاء كاذب",
    "bn": "মিথ্যা, ভুয়া",
    "bs": "netačno, netočno, neistina, lažno, lažna vijest, lažna vest",
    "cs": "nepravda",
    "da": "falsk, forkert",
    "de": "falsch, frei erfunden, erfunden, fälschung, gefälscht, falschmeldung, unwahr, stimmt nicht, "
    "das stimmt nicht",
    "el": "ψευδές, ψευδής ισχυρισμός",
    "en": "false, fasle, flase, fake, faked, fake news, incorrect, inaccurate, untrue, not true, "
    "not correct, not accurate, not the case, wrong, hoax, fabricated, fabrication, fabricated content, "
    "myth, baseless, "
    "fiction, made up, bogus, debunked, never happened, pants on fire, pants fire, four pinocchios, "
    "4 pinocchios, false claim, false claims, false news, false information, false and misleading, "
    "misleading and false, fake quote, fake quotes, fake tweet, fake photo, fake image, fake video, "
    "fake document",
    "es": "falso, falsa, bulo, incorrecto, mentira, noticia falsa, no es cierto, no es verdad",
    "fa": "نادرست",
    "fr": "faux, fausse, infox, intox, fausse information, canular",
    "hi": "गलत, ग़लत, झूठ, झूठा, फर्जी, फ़र्ज़ी, असत्य, फेक, फ़ेक",
    "hu": "hamis",
    "id": "salah, hoaks, keliru, palsu, tidak benar",
    "it": "bufala, notizia falsa, non è vero",
    "ja": "誤り, 虚偽, デマ",
    "ko": "거짓, 사실 아님, 전혀 사실 아님",
    "nl": "onwaar, onjuist, niet waar, klopt niet, nepnieuws",
    "no": "feil, faktisk helt feil",
    "pl": "fałsz, nieprawda",
    "pt": "errado, boato, notícia falsa, não é verdade",
    "ro": "fals",
    "ru": "ложь, фейк, неправда, неверно",
    "sv": "falskt",
    "th": "เท็จ, ข่าวปลอม",
    "tr": "yanlış, yalan, sahte",
    "uk": "брехня",
    "zh": "錯誤, 错误, 不實, 不实, 假, 謠言, 谣言, 虛假, 虚假, 假消息",
}
TRUE = {
    "ar": "صحيح",
    "bs": "tačno, točno",
    "da": "sandt",
    "de": "richtig, wahr, stimmt, das stimmt, korrekt",
    "el": "αληθές",
    "en": "true, correct, accurate, correct attribution, geppetto checkmark, checks out",
    "es": "verdadero, verdadera, cierto, correcto",
    "fr": "vrai, vraie",
    "hi": "सही",
    "hu": "igaz",
    "id": "benar",
    "it": "vero, notizia vera",
    "ja": "正確",
    "nl": "waar, juist, klopt",
    "no": "faktisk helt sant",
    "pt": "verdadeiro, verdadeira, correto",
    "ro": "adevărat",
    "tr": "doğru",
    "zh": "正確, 正确, 屬實, 属实",
}
TRUTH = {
    "bs": "istina",
    "cs": "pravda",
    "es": "verdad",
    "hi": "सच, सत्य",
    "ko": "사실",
    "pl": "prawda",
    "pt": "verdade",
    "ru": "правда",
    "zh": "真",
}
"""Nouns that mean true only when nothing follows them."""

HEADINGS = {
    "ar": "التقييم, النتيجة, الحكم",
    "de": "bewertung, urteil, fazit, faktencheck",
    "en": "verdict, rating, ruling, conclusion, result, fact check, fact-check, factcheck",
    "es": "veredicto, calificación, conclusión",
    "hi": "निष्कर्ष",
    "id": "kesimpulan, hasil",
    "it": "verdetto",
    "ja": "判定",
    "ko": "판정",
    "nl": "oordeel, conclusie",
    "pl": "werdykt, ocena",
    "pt": "veredito, classificação, conclusão",
    "ru": "вердикт",
    "tr": "sonuç",
    "zh": "查核結果, 結論, 结论",
}
"""What may stand before a rating, with a colon."""

ENGLISH_SUBJECT = (
    r"(?:this|that|it|(?:(?:the|this|these|both) )?(?:viral )?"
    r"(?:claim|statement|story|news|post|message|quote|tweet|picture|photo|image|video)s?(?: in question)?)"
    r"(?: is| are|'s)(?: an?)? "
)
SUBJECTS = {
    "de": "das ist, die behauptung ist, diese behauptung ist",
    "es": "es, es un, esto es, la afirmación es",
    "fr": "c'est, c'est une, cette affirmation est",
    "hi": "दावा, यह दावा, यह",
    "id": "klaim ini, ini",
    "it": "è, è una",
    "nl": "dit is, dat is",
    "pl": "to",
    "pt": "é, isso é, a afirmação é",
    "ru": "это",
}
EMPHASIS = {
    "de": "völlig, komplett",
    "en": "total, totally, completely, entirely, absolutely, really, patently, simply, factually, 100%",
    "es": "totalmente, completamente",
    "fr": "totalement, complètement, entièrement",
    "hi": "पूरी तरह",
    "nl": "helemaal, volledig",
    "zh": "完全",
}

CONTRASTS = {
    "ar": "لكن, ولكن, لكنه, إلا",
    "bs": "ali, međutim",
    "da": "men",
    "de": "aber, jedoch, allerdings, obwohl, doch",
    "el": "αλλά, όμως",
    "en": "but, although, though, however, yet, except, unless, albeit, nevertheless, that said, while",
    "es": "pero, aunque, sin embargo, salvo",
    "fr": "mais, cependant, toutefois, bien que, sauf, pourtant",
    "hi": "लेकिन, मगर, परंतु, हालांकि",
    "hu": "azonban",
    "id": "tapi, tetapi, namun",
    "it": "ma, però, tuttavia, anche se",
    "ja": "しかし, ただし, だが",
    "ko": "하지만, 그러나, 다만",
    "nl": "maar, hoewel, echter",
    "pl": "ale, jednak, choć",
    "pt": "mas, porém, embora, contudo, no entanto",
    "ro": "dar, însă",
    "ru": "но, однако, хотя",
    "tr": "ama, ancak, fakat",
    "uk": "але",
    "zh": "但, 不過, 不过, 然而",
}
MIXED = {
    "ar": "جزئيا, جزئياً, مضلل",
    "de": "teilweise, teils, größtenteils, überwiegend, irreführend, unbelegt, fehlender kontext",
    "en": "partly, partially, in part, mostly, largely, somewhat, half true, mixed, mixture, misleading, "
    "exaggerated, unproven, unverified, unsupported, unsubstantiated, unclear, disputed, outdated, satire, "
    "missing context, needs context, lacks context, out of context, probably, likely, possibly, perhaps, "
    "maybe, technically, sort of, kind of, not quite, not entirely, more or less, for now, so far, "
    "it depends, with reservations, with caveats, with consideration",
    "es": "parcialmente, en parte, a medias, engañoso, sin contexto, falta contexto, sin pruebas, sátira",
    "fr": "en partie, partiellement, plutôt, trompeur, hors contexte",
    "hi": "आंशिक, भ्रामक",
    "id": "sebagian, menyesatkan",
    "it": "in parte, parzialmente, fuorviante",
    "ja": "一部, ほぼ, ミスリード",
    "ko": "일부, 대체로, 절반",
    "nl": "deels, gedeeltelijk, grotendeels, misleidend",
    "pl": "częściowo, manipulacja",
    "pt": "em parte, enganoso, exagerado, fora de contexto, sem contexto",
    "ru": "частично, отчасти, манипуляция",
    "tr": "kısmen, yanıltıcı",
    "zh": "部分, 誤導, 误导",
}
CONDITIONS = {
    "de": "wenn, falls, nur, oder",
    "en": "if, or, only, for, with, when, as of, as far as, based on, according to, depending, assuming, "
    "in some, in most, in terms of, at least, at the time, until",
    "es": "si, solo, con, según",
    "fr": "si, seulement, selon, ou",
    "it": "se",
    "nl": "als, alleen",
    "pt": "se, apenas, com",
    "ru": "если, только",
}
"""These limit a verdict when they go on with its sentence."""
