"""A pandas job: writes and reads a table of orders, cleans it, joins it and sums it up."""
import io
import sys

import numpy
import pandas

rows = int(sys.argv[1])
random = numpy.random.default_rng(1)
orders = pandas.DataFrame({
    "customer": random.integers(0, rows // 20 + 1, rows),
    "item": [f"item-{number}" for number in random.integers(0, 5000, rows)],
    "day": pandas.Timestamp("2020-01-01") + pandas.to_timedelta(random.integers(0, 999, rows), "D"),
    "price": random.random(rows) * 100,
})
orders = pandas.read_csv(io.StringIO(orders.to_csv(index=False)), parse_dates=["day"])
orders["family"] = orders["item"].str.upper().str.slice(0, 7)
orders["band"] = orders["price"].apply(lambda price: f"{price // 10:.0f}0 and more")
customers = pandas.DataFrame({"customer": range(rows // 20 + 1)})
customers["region"] = customers["customer"] % 50
joined = orders.merge(customers, on="customer")
table = joined.pivot_table("price", "region", "family", aggfunc="sum")
best = joined.groupby("family").apply(lambda group: group.nlargest(3, "price")["price"].sum())
months = joined.set_index("day").sort_index().resample("MS")["price"].mean()
print(table.shape, len(best), len(months), len(joined.head(rows // 10).to_dict("records")))
