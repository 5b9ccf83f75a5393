from tests.support.shop import model, shop  # noqa: F401
