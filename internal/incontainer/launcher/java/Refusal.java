package dev.remora.launcher;

/** Says why none of an agent's code is run. Its code is one of Remora's reasons. */
final class Refusal extends Exception {
    private static final long serialVersionUID = 1;

    final String code;

    Refusal(String code, String detail) {
        super(detail, null, false, false);
        this.code = code;
    }
}
