import { Fragment } from "preact";

const TOKEN =
  /(\/\/.*|^\s*#\s*\w+|\b(?:__\w+|if|else|for|while|do|return|break|continue|const|extern|volatile|template|struct|auto|void|bool|char|short|int|long|unsigned|float|double)\b)/;

export function withCode(text: string) {
  return text
    .split("`")
    .map((part, index) => (
      <Fragment key={index}>{index % 2 ? <span class="gw-mono">{part}</span> : part}</Fragment>
    ));
}

export function highlight(text: string) {
  return text.split(TOKEN).map((part, index) => (
    <span key={index} class={index % 2 ? (part.startsWith("//") ? "gw-muted" : "gw-keyword") : ""}>
      {part}
    </span>
  ));
}
