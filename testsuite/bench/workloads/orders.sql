-- Fills, indexes and aggregates an in-memory table of @rows rows.
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer TEXT, note TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < @rows)
INSERT INTO orders SELECT i, printf('customer-%d', i * 7919 % 5000), printf('%.*c', i % 200, 'x') FROM n;
CREATE INDEX by_customer ON orders(customer);
SELECT count(*), sum(length(notes)) FROM (SELECT group_concat(upper(note)) AS notes FROM orders GROUP BY customer);
