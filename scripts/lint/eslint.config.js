// `scripts/check-js.sh` runs this from the top of the repository.
import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  js.configs.recommended,
  ...typescript.configs.strictTypeChecked.map((config) => ({
    ...config,
    files: ["hooks/mod/*.{ts,tsx}"],
  })),
  {
    files: ["hooks/mod/*.{ts,tsx}"],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: process.cwd() } },
  },
  { files: ["crates/cli/templates/*.js"], languageOptions: { globals: globals.browser } },
  // The tests' scripts run in Node.js, and give functions to a browser.
  {
    files: ["crates/tests/node/*.mjs", "scripts/lint/*.js"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];
