"""The benchmarks of quality, held a little under what benchmarks/README.md reports. Nothing here is timed."""

import pytest

import changes
import entities
import learning
import tasks

pytestmark = pytest.mark.slow


def test_changes_are_noticed_and_what_coexists_is_kept():
    found = changes.pairs(changes.read("test"))
    assert found["changes: the newer comes first"] >= 0.85
    assert found["changes: the older is marked"] >= 0.85
    assert found["changes: the older is superseded"] >= 0.6
    assert found["coexisting: one is superseded"] <= 0.01
    assert found["coexisting: one is marked unsure"] <= 0.15


def test_the_hook_seldom_tells_an_outdated_fact_alone():
    found = changes.quarter(changes.read("quarter-test"))
    assert found["quarter: search puts the newer first"] >= 0.7
    assert found["quarter: the hook tells only the older"] <= 0.1


def test_a_task_recalls_what_bears_on_it():
    found = tasks.mixed_vault(tasks.DATA / "test.txt")
    assert found["should shape a task, and are told"] >= 0.7
    assert found["idle prompts that get nothing"] >= 0.85


def test_what_is_learned_is_worth_keeping():
    found = learning.learning("test")
    assert found["of what is kept, worth keeping"] >= 0.95
    assert found["of rules and requests, kept"] >= 0.8


def test_the_graph_finds_names_and_search_follows_one_hop():
    found = entities.graph("test")
    assert min(found["names found"], found["of those found, right"]) >= 0.85
    assert min(found["typed relations found"], found["of those found, right ones"]) >= 0.85
    assert found["two-step answers in the first five"] >= 0.8
