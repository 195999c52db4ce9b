// The dark theme of the figures. Specs and palettes are written for the light theme, which exported figures always use.

const darkSchemeQuery = matchMedia("screen and (prefers-color-scheme: dark)");

/** Maps light-theme colours to dark-theme ones. An unlisted colour is the same in both. */
const DARK_COLOURS = {
  "#ffffff": "#14171c", "#f7f8fa": "#1b1f26", "#eceef1": "#262b33", "#dde1e6": "#333a44", "#dde1e7": "#333a44",
  "#aab1ba": "#59626e", "#5b6470": "#a6afbb", "#30353d": "#d5dae1", "#1c2128": "#e7eaee", "#000000": "#ffffff",
  "#fffdf2": "#14171c", "#d9e2e6": "#28323f", "#9aaabb": "#465669", "#5d6b85": "#6f8098", "#39445a": "#b5c0d2",
  "#d7263d": "#ff6b7d", "#b01c30": "#ff8a98", "#8b0016": "#ff5c70", "#f0c9cd": "#4d242b",
  "#d55e00": "#f58535", "#0072b2": "#4aa8e8", "#009e73": "#2cc79c", "#56b4e9": "#b3e0fa", "#332288": "#9a8cf0",
  "#882255": "#d9679f", "#117733": "#5fbf7a", "#661100": "#cf8a78",
};

function getDarkColour(colour) {
  return Object.hasOwn(DARK_COLOURS, colour) ? DARK_COLOURS[colour] : colour;
}

/** A deep copy of `value`, with dark-theme colours for the strings whose key satisfies `isColour`. */
function applyDarkTheme(value, isColour) {
  const convertColours = (key, item) => (isColour(key) ? (Array.isArray(item) ? item.map(getDarkColour) : getDarkColour(item)) : item);
  return JSON.parse(JSON.stringify(value), (key, item) => (typeof item === "string" || key === "colours" ? convertColours(key, item) : item));
}
