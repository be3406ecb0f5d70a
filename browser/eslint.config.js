// Run from the repository's root, so that it also covers the pages that the executable serves.

import js from "@eslint/js";
import globals from "globals";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error", "no-var": "error" } },
  { files: ["browser/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  {
    files: ["api/src/page/**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-restricted-properties": [
        "error",
        ...markup.map((property) => ({ property, message: "Add text, not markup." })),
      ],
    },
  },
];
