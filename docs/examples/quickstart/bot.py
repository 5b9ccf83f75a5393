"""Stands in for your application. Change an answer and run pytest to see the gate at work."""

ANSWERS = {
    "parcel": "Your parcel leaves our depot on Monday.",
    "refund": "Refunds reach your card within 10 days.",
    "password": "Use the reset link on the sign-in page.",
}


class Bot:
    def answer(self, question: str) -> str:
        known = (text for topic, text in ANSWERS.items() if topic in question.lower())
        return next(known, "A colleague will write to you.") + " Northwind"
