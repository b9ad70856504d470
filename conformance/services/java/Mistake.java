import java.util.List;

/** The mistake that a service's arguments choose. */
record Mistake(String name) {
    static Mistake from(String[] arguments, String... known) {
        String name = arguments.length == 0 ? "none" : arguments[0].replaceFirst("^--mistake=", "");
        if (!name.equals("none") && !List.of(known).contains(name)) {
            throw new IllegalArgumentException(name + " is not one of " + List.of(known));
        }
        return new Mistake(name);
    }

    boolean is(String other) {
        return name.equals(other);
    }
}
