"""Stands in for your pipeline: it retrieves a passage, and answers from it."""

import re

PASSAGES = [
    "Refunds reach your card within 10 days. Gift cards cannot be refunded.",
    "Parcels leave our depot on Monday. Delivery is free above 50 euros.",
    "Every kettle has a warranty of two years. The warranty excludes limescale.",
]


def words(text):
    return {word.removesuffix("s") for word in re.findall(r"\w{4,}", text.lower())}


def closest(question, texts):
    return max(texts, key=lambda text: len(words(text) & words(question)))


def answer(question):
    passage = closest(question, PASSAGES)
    return closest(question, re.split(r"(?<=\.) ", passage)), passage
