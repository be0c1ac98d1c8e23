// The box for a position or a record. It grows to hold a drawing, whose line breaks matter.

const MOST_ROWS = 8;

export class PasteBox {
  #shown = "";

  constructor(box) {
    this.box = box;
    box.addEventListener("input", () => this.#fit());
    box.addEventListener("paste", () => this.isEdited || box.select()); // to replace the position
    box.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      box.form.requestSubmit();
    });
  }

  get isEdited() {
    return this.box.value.trim() !== this.#shown;
  }

  /** What is being typed stays. */
  show(position) {
    const isBeingTyped = this.box === document.activeElement && this.isEdited;
    this.#shown = position;
    if (!isBeingTyped) this.#write(position);
  }

  /** Gives any new text to `open`, and then shows `position()`. False if the text is refused. */
  async submit(open, position) {
    const typed = this.box.value;
    if (!this.isEdited) return true;
    const isOpened = await open(typed);
    if (isOpened && this.box.value === typed) this.#write(position());
    return isOpened;
  }

  #write(position) {
    this.box.value = this.#shown = position;
    this.#fit();
  }

  #fit() {
    this.box.rows = Math.min(this.box.value.split("\n").length, MOST_ROWS);
  }
}
