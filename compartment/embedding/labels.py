"""What the judge's outputs stand for, in their order. Training reads these too."""

#: What a sentence is. A `request` asks to remember what it says, and a `pointer` what stands beside it.
#: `passing` is an order, a question or a remark that matters only now.
SORTS = (
    *("identity", "constraint", "instruction", "preference", "decision", "personal", "fact"),
    *("request", "pointer", "passing"),
)
KINDS = ("person", "organisation", "place", "project", "service", "tool")
PREDICATES = (
    *("owns", "works at", "works on", "leads", "reports to", "member of", "lives in", "located in"),
    *("married to", "parent of", "sibling of", "uses", "depends on", "runs on", "part of"),
)
#: The token types that tell the network its task. A pair's second text has the next one.
CHANGE, RULE, SENTENCE = 0, 2, 4
