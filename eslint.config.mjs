import eslint from "@eslint/js";
import typescript from "typescript-eslint";

export default [
  eslint.configs.recommended,
  ...typescript.configs.strict,
  { rules: { "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }] } },
];
