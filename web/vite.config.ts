import { defineConfig, type Plugin } from "vite";

/** The bundle is inlined in a page, where these sequences would end or garble its element. */
const inlinable: Plugin = {
  name: "inlinable",
  generateBundle(_, bundle) {
    for (const file of Object.values(bundle)) {
      if (file.type === "chunk" && /<\/script|<!--/i.test(file.code)) {
        this.error("the bundle holds text that cannot stand inside a script element");
      }
    }
  },
};

export default defineConfig({
  logLevel: "warn",
  plugins: [inlinable],
  build: {
    emptyOutDir: false,
    target: "es2022",
    lib: {
      entry: "src/main.tsx",
      name: "warpglass",
      formats: ["iife"],
      fileName: () => "viewer.js",
      cssFileName: "viewer",
    },
  },
});
