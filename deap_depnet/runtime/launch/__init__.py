"""A private SCOOP run: SCOOP's own broker and workers, with a key on every socket.

`launcher` starts the broker, and a `host` process on each machine, which starts the workers there.
Each gets its `Order`, with the key, on standard input, and ends when that pipe closes.
"""
