import re

import compartment
from mcp_server.client import serve


def test_an_agent_keeps_checks_and_judges_rules_but_can_neither_block_nor_unblock(unlocked):
    guard = compartment.connect(unlocked).guard
    with serve("--tools", "memory,guard") as agent:
        assert "Not judged" in agent.call("drift_check", text="Force push over main.")
        agent.call("guard_add", text="Never force-push to main.", project="")
        told = agent.call("drift_check", text="Force push over main.")
        assert "may break a rule" in told
        assert "Never force-push to main." in told
        id = re.search(r"Verdict (\w{8})", told)[1]
        agent.call("guard_feedback", id=id, feedback="dismissed")
        assert "No rule is close" in agent.call("drift_check", text="Force push over main.")
        assert "dismissed by test-client" in agent.call("drift_history", alerts_only=True)

        agent.result("guard_add", text="Never remove files.", pattern="rm ", action="deny")
        assert guard.list(blocking=True) == []
        guard.add("Never use sudo.", pattern="sudo", action="ask")
        assert "locked vault enforces none" in agent.refused("memory_lock")
        assert compartment.is_unlocked(unlocked)
