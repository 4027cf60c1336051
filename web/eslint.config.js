import typescript from "typescript-eslint";

// Names come from reports, which come from strangers, so nothing may turn text into markup.
const markupSinks = /^(innerHTML|outerHTML|insertAdjacentHTML|dangerouslySetInnerHTML)$/;

export default typescript.config(typescript.configs.strict, {
  rules: {
    eqeqeq: "error",
    "no-eval": "error",
    "no-restricted-syntax": [
      "error",
      {
        selector: `:matches(Identifier, JSXIdentifier)[name=${markupSinks}]`,
        message: "Text must stay text.",
      },
    ],
    // Indexing is checked, so `!` marks the places where the index is known to be in range.
    "@typescript-eslint/no-non-null-assertion": "off",
  },
});
