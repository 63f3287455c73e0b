#!/usr/bin/env python3
"""Keep engine.py alive from one test to the next: --serve --engine-command "server.py cuda", or cpu."""

import json
import os
import sys

import engine

for line in sys.stdin:
    request = json.loads(line)
    answer = {}
    try:
        engine.main(request["graph"], request["inputs"], request["outputs"], *sys.argv[1:])
    except SystemExit:
        answer["refused"] = "it lacks a feature, which the log names"
    os.write(0, json.dumps(answer).encode() + b"\n")  # Standard input is a socket, and takes the answer.
