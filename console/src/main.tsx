import { render } from "preact";

const root = document.getElementById("app");
if (root) render(<h1>warpwatch</h1>, root);
