// Run by scripts/lint, which installs the packages and sets NODE_PATH. This file is CommonJS because
// `import` ignores NODE_PATH.

const { readFileSync } = require("node:fs");
const { join } = require("node:path");

const js = require("@eslint/js");
const globals = require("globals");

const WEB_DIRECTORY = join(__dirname, "web");

/**
 * The module that web/page.html concatenates from web/scripts, with `text` as the content of `filename`, and the
 * 1-based range of lines that `text` occupies in it.
 */
function concatenateScripts(text, filename) {
  const template = readFileSync(join(WEB_DIRECTORY, "page.html"), "utf8");
  const paths = [...template.matchAll(/\{\{(scripts\/.+?)\}\}/g)].map((match) => join(WEB_DIRECTORY, match[1]));
  const index = paths.indexOf(filename);
  if (index < 0) throw new Error(`web/page.html does not include ${filename}`);
  const sources = paths.map((path) => (path === filename ? text : readFileSync(path, "utf8")));
  const firstLine = 1 + sources.slice(0, index).flatMap((source) => source.split("\n")).length;
  return { source: sources.join("\n"), firstLine, lastLine: firstLine + text.split("\n").length - 1 };
}

const modulesByFilename = new Map();

/** Lints a script as part of the page's module, so that no-undef and no-unused-vars work across the scripts. */
const pageScriptProcessor = {
  preprocess(text, filename) {
    modulesByFilename.set(filename, concatenateScripts(text, filename));
    return [modulesByFilename.get(filename).source];
  },
  postprocess([messages], filename) {
    const { firstLine, lastLine } = modulesByFilename.get(filename);
    return messages.flatMap((message) => {
      if (message.line >= firstLine && message.line <= lastLine) {
        return { ...message, line: message.line - firstLine + 1, endLine: message.endLine && message.endLine - firstLine + 1 };
      }
      // After a syntax error no rule runs, so this script must not pass.
      return message.fatal ? { ...message, line: 1, column: 1, message: `In another script of the page: ${message.message}` } : [];
    });
  },
};

module.exports = [
  js.configs.recommended,
  {
    rules: {
      "array-callback-return": "error",
      "consistent-return": "error",
      eqeqeq: "error",
      "no-self-compare": "error",
      "no-shadow": "error",
      "no-template-curly-in-string": "error",
      "no-throw-literal": "error",
      "no-unmodified-loop-condition": "error",
      "no-use-before-define": ["error", { functions: false, variables: false }],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  {
    files: ["web/scripts/*.js"],
    processor: pageScriptProcessor,
    languageOptions: { globals: { ...globals.browser, vega: "readonly", vegaLite: "readonly" } },
    // With these properties of `window` defined, a missing local variable of the same name would pass no-undef.
    rules: { "no-restricted-globals": ["error", "event", "frames", "length", "name", "origin", "parent", "self", "status", "top"] },
  },
  {
    // The browser globals are for the callbacks that Playwright evaluates in the page.
    files: ["tests/browser/*.mjs"],
    languageOptions: { globals: { ...globals.nodeBuiltin, document: "readonly", getComputedStyle: "readonly" } },
  },
  { files: ["*.cjs"], languageOptions: { globals: globals.node } },
];
