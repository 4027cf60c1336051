/** A table that sorts by a click on a heading. */
import type { ComponentChildren } from "preact";
import type { Table, Value } from "../api/client";
import { formatNumber, formatValue, isSelfEvident } from "../format";
import { scrollParam, update, useParam } from "../url_state";
import { Scroller } from "./scroller";

export interface Field<Row> {
  name: string;
  unit?: string;
  value: (row: Row) => Value | undefined;
  show?: (row: Row) => ComponentChildren;
  /** What a pointer on the cell is told, where that is more than its value. */
  title?: (row: Row) => string;
  /** Takes the width that is left, and cuts what does not fit. */
  wide?: boolean;
  /** Left out in a narrow window. */
  minor?: boolean;
}

interface Props<Row> {
  fields: Field<Row>[];
  rows: Row[];
  /** The URL keeps the order under this name. Without one, the rows stay as they are. */
  name?: string;
  onChoose?: (row: Row) => void;
  /** By default every row can be chosen. */
  canChoose?: (row: Row) => boolean;
  isChosen?: (row: Row) => boolean;
}

const PAGE_ROWS = 300;

function compare(a: Value | undefined, b: Value | undefined, direction: number): number {
  if (a === null || a === undefined) return b === null || b === undefined ? 0 : 1;
  if (b === null || b === undefined) return -1;
  if (typeof a === "number" && typeof b === "number") return direction * (a - b);
  return direction * String(a).localeCompare(String(b), "en", { numeric: true });
}

export function DataTable<Row>({ fields, rows, name, onChoose, canChoose, isChosen }: Props<Row>) {
  const part = `table.${name ?? ""}`;
  // It is kept as long as a scroll position is, which may lie among the further rows.
  const limitParam = scrollParam(`${part}.rows`);
  const limit = Math.max(PAGE_ROWS, Number(useParam(limitParam)) || 0);
  // "+Name" or "-Name".
  const order = useParam(`sort.${name}`);
  const setOrder = (next: string) => update({ [`sort.${name}`]: next });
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

  const classOf = (column: number) => `${classes[column]} ${fields[column]!.minor ? "minor" : ""}`;

  const heading = (field: Field<Row>, column: number) => {
    const label = isSelfEvident(field.unit ?? "") ? field.name : `${field.name} (${field.unit})`;
    const descends = field === sortedBy ? direction > 0 : classes[column] === "number";
    const sort = field !== sortedBy ? undefined : direction > 0 ? "ascending" : "descending";
    return (
      <th class={classOf(column)} aria-sort={sort}>
        {!name ? (
          label
        ) : (
          <button class="bare" onClick={() => setOrder((descends ? "-" : "+") + field.name)}>
            {label}
          </button>
        )}
      </th>
    );
  };
  const cell = (row: Row, field: Field<Row>, column: number) => {
    const value = field.value(row);
    return (
      <td
        class={classOf(column)}
        title={field.title?.(row) ?? (field.wide && value ? String(value) : undefined)}
      >
        {field.show?.(row) ?? formatValue(value, isSelfEvident(field.unit ?? "") ? field.unit : "")}
      </td>
    );
  };
  const line = (row: Row) => {
    const choose = onChoose && (canChoose?.(row) ?? true) ? () => onChoose(row) : undefined;
    return (
      <tr
        class={`${choose ? "choosable" : ""} ${isChosen?.(row) ? "chosen" : ""}`}
        tabIndex={choose && 0}
        onClick={choose}
        onKeyDown={(event) => event.key === "Enter" && choose?.()}
      >
        {fields.map((field, column) => cell(row, field, column))}
      </tr>
    );
  };
  return (
    <Scroller class="table" name={part}>
      <table>
        <thead>
          <tr>{fields.map(heading)}</tr>
        </thead>
        <tbody>{sorted.slice(0, limit).map(line)}</tbody>
      </table>
      {rows.length > limit && (
        <button class="more" onClick={() => update({ [limitParam]: limit * 4 })}>
          Show more of {formatNumber(rows.length)} rows
        </button>
      )}
    </Scroller>
  );
}

/** Those that have anything to say about these rows. */
export function usedFields<Row>(fields: Field<Row>[], rows: Row[]): Field<Row>[] {
  return fields.filter((field) => rows.some((row) => field.value(row)));
}

export function fieldsOf(table: Table): Field<Value[]>[] {
  return table.columns.map(({ name, unit }, column) => ({
    name,
    unit,
    value: (row) => row[column],
    wide: table.rows.some((row) => String(row[column]).length > 40),
  }));
}

/** A rise in time is bad, and a fall good. */
function signed(field: Field<Value[]>, row: Value[]): ComponentChildren {
  const value = field.value(row);
  if (field.name !== "Change" || field.unit !== "ns" || typeof value !== "number" || !value)
    return undefined;
  return (
    <span class={value > 0 ? "bad" : "good"}>
      {value > 0 ? "+" : "−"}
      {formatValue(Math.abs(value), "ns")}
    </span>
  );
}

/** A table of results, without the columns that hold nothing. Its first text takes the spare width. */
export function ResultTable({ table }: { table: Table }) {
  const fields = usedFields(fieldsOf(table), table.rows);
  const wide = fields.find((field) => typeof field.value(table.rows[0]!) === "string");
  return (
    <DataTable
      name={table.name}
      fields={fields.map((field) => ({
        ...field,
        wide: field === wide,
        show: (row: Value[]) => signed(field, row),
      }))}
      rows={table.rows}
    />
  );
}
