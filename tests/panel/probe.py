"""Run the real command line, and answer each line of input with what the panel's widgets hold."""

import json
import sys
import threading
import tkinter as tk
from tkinter import ttk

from compartment.cli import main


def describe(widget):
    if isinstance(widget, ttk.Label | ttk.Button | ttk.Entry):
        yield {
            "kind": widget.winfo_class(),
            "text": widget.get() if isinstance(widget, ttk.Entry) else str(widget["text"]).replace("\n", " "),
            "visible": bool(widget.winfo_viewable()),
            "state": [*map(str, widget.state())],
            "x": widget.winfo_rootx() + widget.winfo_width() // 2,
            "y": widget.winfo_rooty() + widget.winfo_height() // 2,
        }
    for child in widget.winfo_children():
        yield from describe(child)


def answer(root):
    root.update_idletasks()
    box = [root.winfo_rootx(), root.winfo_rooty(), root.winfo_width(), root.winfo_height()]
    heavy = sorted({"numpy", "onnxruntime", "sqlcipher3", "argon2"} & sys.modules.keys())
    print(json.dumps({"widgets": [*describe(root)], "box": box, "heavy": heavy}), flush=True)


def listen(root):
    with open(0, "rb", buffering=0, closefd=False) as questions:
        while questions.read(1):
            root.after(0, answer, root)


def mainloop(root, run=tk.Tk.mainloop):
    root.after(0, threading.Thread(target=listen, args=[root], daemon=True).start)
    run(root)


if __name__ == "__main__":
    tk.Tk.mainloop = mainloop
    main()
