import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import hooks from "eslint-plugin-react-hooks";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  js.configs.recommended,
  { rules: { eqeqeq: "error" } },
  { files: ["**/*.js", "**/*.mjs"], languageOptions: { globals: globals.node } },
  // Playwright runs some of a test's functions in the page.
  { files: ["tests/**"], languageOptions: { globals: globals.browser } },
  {
    files: ["src/**/*.ts", "src/**/*.tsx"],
    extends: [typescript.configs.strictTypeChecked, hooks.configs["recommended-latest"]],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      "no-restricted-syntax": [
        "error",
        {
          selector: "Identifier[name=/^(inner|outer)HTML$/], JSXIdentifier[name=/innerHTML$/i]",
          message: "Tenants choose the names that the console shows, so nothing may be parsed as markup.",
        },
        {
          selector: "JSXAttribute[name.name='style']",
          message: "The content security policy allows no inline styles; use a class.",
        },
      ],
    },
  },
);
