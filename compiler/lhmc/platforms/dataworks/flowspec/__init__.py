"""FlowSpec, DataWorks' wire format.

`writer` and `reader` are the two directions. Each other module is one topic, with both directions side by side.
Reading takes what it understands out of a document, and what remains is the object's `flowspec`.
"""
