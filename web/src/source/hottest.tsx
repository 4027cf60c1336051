/** Buttons that lead to the hottest rows. */

const LISTED = 4;

export interface HotSpot {
  place: string;
  figure: string;
  choose: () => void;
}

export function Hottest({ spots }: { spots: HotSpot[] }) {
  return (
    <>
      {spots.length > 0 && <span class="muted">Hottest</span>}
      {spots.slice(0, LISTED).map(({ place, figure, choose }) => (
        <button class="code" onClick={choose}>
          {place} <span class="muted">{figure}</span>
        </button>
      ))}
    </>
  );
}
