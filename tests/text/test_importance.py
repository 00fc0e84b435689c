import pytest

from compartment.text.importance import importance_of, is_small_talk

TIERS = {
    0.90: [
        "We decided to drop Python 3.9.",
        "Decision: ship on Friday.",
        "The team chose Postgres.",
        "The user gave permission to push to main.",
        "Dana approved the migration plan.",
        "Мы решили перейти на Postgres.",
        "我们决定周五发布。",
    ],
    0.80: [
        "Prefers tabs.",
        "I don’t like cilantro.",
        "The user lives in Oslo.",
        "The user's daughter is called Mia.",
        "Dana prefers uv.",
        "Dana likes jazz.",
        "Dana is allergic to nuts.",
        "Меня зовут Анна.",
        "用户喜欢喝咖啡。",
    ],
    0.75: [
        "My laptop has 32 GB of memory.",
        "The user's shell is zsh.",
        "Uses Neovim.",
        "The user runs Ubuntu 24.04.",
        "Projects are kept in ~/src.",
        "Мой ноутбук работает на Linux.",
        "我的电脑是MacBook。",
    ],
    0.55: [
        "Staging listens on port 8443.",
        "We have not decided on a database.",
        "The decision tree has a depth of 4.",
        "Approved requests go to the second queue.",
        "The parser lives in src/parse.py.",
        "The resolver prefers IPv6.",
        "It looks like rain.",
        "The server runs Ubuntu.",
        "When the user is an admin, the page shows more.",
        "Thanks to the cache, builds take a minute.",
        "缓存大小决定性能。",
    ],
    0.20: ["ok thanks", "Sounds good, thank you so much!", "👍", "Спасибо большое!", "好的，谢谢"],
}


@pytest.mark.parametrize(("text", "tier"), [(text, tier) for tier, texts in TIERS.items() for text in texts])
def test_wording_sets_the_tier_and_an_opinion_is_at_least_personal(text, tier):
    assert importance_of(text, "fact") == tier
    assert importance_of(text, "opinion") == max(tier, 0.80)
    assert is_small_talk(text) == (tier == 0.20)


@pytest.mark.parametrize(
    "text", ["ok, use port 80", "no tabs", "yes 2", "okhttp", "nook", "thanks Dana", "好的用Go", "不好"]
)
def test_a_pleasantry_with_content_is_not_small_talk(text):
    assert not is_small_talk(text)
