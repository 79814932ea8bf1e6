"""Encodes and decodes JSON documents. Under PYTHONMALLOC=malloc every object is a malloc."""
import json
import sys

count = int(sys.argv[1])
total = 0
for round_ in range(5):
    rows = [{"id": i, "name": f"row-{round_}-{i}", "values": list(range(i % 12))}
            for i in range(count)]
    total += len(json.loads(json.dumps(rows)))
print(total)
