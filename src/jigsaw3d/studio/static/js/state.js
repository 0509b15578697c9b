// Everything that the user has chosen.

export const state = {
  asset: null, // {source, up, static}
  opened: null, // what the server said about it
  style: null, // {picture, crop, mask}
  rules: new Map(), // by pattern: {style, locked}. Later ones win
  look: null, // {id, name, notes, world_size}
  settings: null,
};

const listeners = [];
export const onChange = (listener) => listeners.push(listener);

export function change(fields = {}) {
  Object.assign(state, fields);
  for (const listener of listeners) listener();
}

export const changeSettings = (fields) => change({ settings: { ...state.settings, ...fields } });

/** What the server needs to paint, with these settings in place of the chosen ones. */
export function recipe(settings = {}) {
  const sent = ({ picture, crop, mask }) => ({ picture: picture.id, crop, mask });
  const rules = [...state.rules];
  return {
    asset: state.asset,
    style: sent(state.style),
    parts: rules.filter(([, rule]) => rule.style).map(([pattern, rule]) => [pattern, sent(rule.style)]),
    lock: rules.filter(([, rule]) => rule.locked).map(([pattern]) => pattern),
    look: state.look?.id,
    settings: { ...state.settings, ...settings },
  };
}
