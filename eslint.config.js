const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  { ignores: ["target/", "rendered/", "dist/", "fitbook-lectures/", "**/.*/"] },
  js.configs.recommended,
  {
    // Each is put into a page as a classic script, beside other people's, and a figure's many times over.
    languageOptions: { ecmaVersion: 2023, sourceType: "script", globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "no-implicit-globals": ["error", { lexicalBindings: true }],
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  { files: ["eslint.config.js"], languageOptions: { sourceType: "commonjs" } },
];
