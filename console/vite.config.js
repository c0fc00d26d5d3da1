import { defineConfig } from "vite";

export default defineConfig({
  // Relative addresses keep the console working behind a proxy that serves it under a path.
  base: "./",
  build: {
    target: "es2022",
    modulePreload: false,
    cssCodeSplit: false,
    // CMakeLists.txt embeds the outputs by name, so the names carry no hash.
    rollupOptions: {
      output: { entryFileNames: "app.js", assetFileNames: "app[extname]", inlineDynamicImports: true },
    },
  },
});
