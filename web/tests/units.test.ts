/** tests/unit/text/units_test.cpp reads the same vectors. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { formatValue } from "../src/format.ts";

const [, ...lines] = readFileSync(process.env.VECTORS!, "utf8").trimEnd().split("\n");

for (const [value, unit, expected] of lines.map((line) => line.split("\t"))) {
  void test(`${value} ${unit}`, () => assert.equal(formatValue(Number(value), unit), expected));
}
