/** A table that sorts by a click on a heading. */
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Table, Value } from "../api/client";
import { formatNumber, formatValue, isSelfEvident } from "../format";
import { update, useParam } from "../url_state";

export interface Field<Row> {
  name: string;
  unit?: string;
  value: (row: Row) => Value | undefined;
  show?: (row: Row) => ComponentChildren;
  /** Takes the width that is left, and cuts what does not fit. */
  wide?: boolean;
}

interface Props<Row> {
  fields: Field<Row>[];
  rows: Row[];
  /** The URL parameter that keeps the order. */
  sortParam?: string;
  /** For rows that are only a part of their list. */
  unsortable?: boolean;
  onChoose?: (row: Row) => void;
  isChosen?: (row: Row) => boolean;
}

const PAGE_ROWS = 300;

function compare(a: Value | undefined, b: Value | undefined, direction: number): number {
  if (a === null || a === undefined) return b === null || b === undefined ? 0 : 1;
  if (b === null || b === undefined) return -1;
  if (typeof a === "number" && typeof b === "number") return direction * (a - b);
  return direction * String(a).localeCompare(String(b), "en", { numeric: true });
}

export function DataTable<Row>({
  fields,
  rows,
  sortParam,
  unsortable,
  onChoose,
  isChosen,
}: Props<Row>) {
  const [localOrder, setLocalOrder] = useState("");
  const [limit, setLimit] = useState(PAGE_ROWS);
  const linkedOrder = useParam(sortParam ?? "");
  // "+Name" or "-Name".
  const order = sortParam ? linkedOrder : localOrder;
  const setOrder = (next: string) =>
    sortParam ? update({ [sortParam]: next }) : setLocalOrder(next);
  const sortedBy = fields.find((field) => field.name === order.slice(1));
  const direction = order.startsWith("-") ? -1 : 1;
  const sorted = sortedBy
    ? rows.toSorted((a, b) => compare(sortedBy.value(a), sortedBy.value(b), direction))
    : rows;
  const classes = fields.map((field) =>
    field.unit || rows.some((row) => typeof field.value(row) === "number")
      ? "number"
      : field.wide
        ? "wide"
        : "",
  );

  const heading = (field: Field<Row>, column: number) => {
    const label = isSelfEvident(field.unit ?? "") ? field.name : `${field.name} (${field.unit})`;
    const descends = field === sortedBy ? direction > 0 : classes[column] === "number";
    const sort = field !== sortedBy ? undefined : direction > 0 ? "ascending" : "descending";
    return (
      <th class={classes[column]} aria-sort={sort}>
        {unsortable ? (
          label
        ) : (
          <button onClick={() => setOrder((descends ? "-" : "+") + field.name)}>{label}</button>
        )}
      </th>
    );
  };
  const cell = (row: Row, field: Field<Row>, column: number) => {
    const value = field.value(row);
    return (
      <td class={classes[column]} title={field.wide && value ? String(value) : undefined}>
        {field.show?.(row) ?? formatValue(value, isSelfEvident(field.unit ?? "") ? field.unit : "")}
      </td>
    );
  };
  return (
    <div class="table">
      <table>
        <thead>
          <tr>{fields.map(heading)}</tr>
        </thead>
        <tbody>
          {sorted.slice(0, limit).map((row) => (
            <tr
              class={`${onChoose ? "choosable" : ""} ${isChosen?.(row) ? "chosen" : ""}`}
              tabIndex={onChoose && 0}
              onClick={onChoose && (() => onChoose(row))}
              onKeyDown={onChoose && ((event) => event.key === "Enter" && onChoose(row))}
            >
              {fields.map((field, column) => cell(row, field, column))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > limit && (
        <button class="more" onClick={() => setLimit(limit * 4)}>
          Show more of {formatNumber(rows.length)} rows
        </button>
      )}
    </div>
  );
}

export function fieldsOf(table: Table): Field<Value[]>[] {
  return table.columns.map(({ name, unit }, column) => ({
    name,
    unit,
    value: (row) => row[column],
    wide: table.rows.some((row) => String(row[column]).length > 40),
  }));
}

/** A table of named rows, without the columns that hold nothing. */
export function ResultTable({ table }: { table: Table }) {
  const fields = fieldsOf(table).filter((field) => table.rows.some((row) => field.value(row)));
  return (
    <DataTable
      fields={fields.map((field, at) => ({ ...field, wide: at === 0 }))}
      rows={table.rows}
    />
  );
}
