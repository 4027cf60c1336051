/** What the user chooses and types with. */

/** `options` maps each value to its label. */
export function Tabs(props: {
  label: string;
  value: string;
  options: Record<string, string>;
  onChange: (value: string) => void;
}) {
  return (
    <div class="tabs" role="tablist" aria-label={props.label}>
      {Object.entries(props.options).map(([value, label]) => (
        <button
          role="tab"
          aria-selected={value === props.value}
          onClick={() => props.onChange(value)}
        >
          {label}
        </button>
      ))}
    </div>
  );
}

export function Select(props: {
  label: string;
  value: string;
  options: [string, string][];
  onChange: (value: string) => void;
}) {
  const choose = (event: Event) => {
    const select = event.currentTarget as HTMLSelectElement;
    select.blur();
    props.onChange(select.value);
  };
  return (
    <label class="field">
      <span>{props.label}</span>
      <select value={props.value} aria-label={props.label} onChange={choose}>
        {props.options.map(([value, label]) => (
          <option value={value}>{label}</option>
        ))}
      </select>
    </label>
  );
}

export function Search(props: {
  label: string;
  value: string;
  onChange: (value: string) => void;
  onEnter?: (backwards: boolean) => void;
}) {
  const onKey = (event: KeyboardEvent) => {
    if (event.key === "Enter") props.onEnter?.(event.shiftKey);
    if (event.key === "Escape") {
      event.preventDefault();
      (event.currentTarget as HTMLElement).blur();
    }
  };
  return (
    <input
      type="search"
      spellcheck={false}
      placeholder={props.label}
      aria-label={props.label}
      value={props.value}
      onInput={(event) => props.onChange(event.currentTarget.value)}
      onKeyDown={onKey}
    />
  );
}

/** Buttons that are each on or off. `options` maps each value to its label. */
export function Toggles(props: {
  label: string;
  on: string[];
  options: Record<string, string>;
  onToggle: (value: string) => void;
}) {
  return (
    <div class="tabs" role="group" aria-label={props.label}>
      {Object.entries(props.options).map(([value, label]) => (
        <button aria-pressed={props.on.includes(value)} onClick={() => props.onToggle(value)}>
          {label}
        </button>
      ))}
    </div>
  );
}
