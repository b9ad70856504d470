package ksim.junit;

import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.LifecycleMethodExecutionExceptionHandler;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.jupiter.api.extension.TestExecutionExceptionHandler;
import org.junit.platform.commons.support.AnnotationSupport;
import org.junit.platform.commons.support.HierarchyTraversalMode;
import org.junit.platform.commons.support.ReflectionSupport;
import org.opentest4j.TestAbortedException;

/** Serves {@link EmbeddedKsim} under JUnit. It keeps to the calls that both JUnit 5 and 6 have. */
final class KsimExtension implements BeforeAllCallback, BeforeEachCallback, ParameterResolver,
    TestExecutionExceptionHandler, LifecycleMethodExecutionExceptionHandler {
  private static final ExtensionContext.Namespace NAMESPACE = ExtensionContext.Namespace.create(KsimExtension.class);
  private static final String SPRING_EXTENSION = "org.springframework.test.context.junit.jupiter.SpringExtension";

  /** A cluster that ends with the test or class whose store holds it. JUnit before 5.13 needs the old interface. */
  @SuppressWarnings("deprecation")
  private record Owned(Ksim cluster) implements ExtensionContext.Store.CloseableResource, AutoCloseable {
    @Override
    public void close() {
      cluster.close();
    }
  }

  @Override
  public void beforeAll(ExtensionContext context) throws IllegalAccessException {
    inject(context, context.getRequiredTestClass(), null);
    injectInstances(context); // there are some already under Lifecycle.PER_CLASS
  }

  @Override
  public void beforeEach(ExtensionContext context) throws IllegalAccessException {
    if (isSpringTest(context)) {
      inject(context, context.getRequiredTestClass(), null); // @DirtiesContext may have ended the last cluster
    }
    injectInstances(context);
  }

  private static void injectInstances(ExtensionContext context) throws IllegalAccessException {
    for (Object instance : context.getTestInstances().map(all -> all.getAllInstances()).orElse(List.of())) {
      inject(context, instance.getClass(), instance);
    }
  }

  /** Sets an instance's fields, or without one the static fields. */
  private static void inject(ExtensionContext context, Class<?> type, Object instance) throws IllegalAccessException {
    for (Field field : ReflectionSupport.findFields(type, f -> f.getType() == Ksim.class,
        HierarchyTraversalMode.TOP_DOWN)) {
      if (!Modifier.isFinal(field.getModifiers()) && Modifier.isStatic(field.getModifiers()) == (instance == null)) {
        field.setAccessible(true);
        field.set(instance, cluster(context));
      }
    }
  }

  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
    return parameter.getParameter().getType() == Ksim.class
        && !(isSpringTest(context) && SpringCluster.autowires(parameter, context));
  }

  @Override
  public Ksim resolveParameter(ParameterContext parameter, ExtensionContext context) {
    if (parameter.getDeclaringExecutable() instanceof Constructor) { // whose context depends on JUnit's settings
      return cluster(outward(context).filter(c -> c.getTestMethod().isEmpty()).findFirst().orElseThrow());
    }
    return cluster(context);
  }

  @Override
  public void handleTestExecutionException(ExtensionContext context, Throwable failure) throws Throwable {
    throw reported(context, failure);
  }

  @Override
  public void handleBeforeAllMethodExecutionException(ExtensionContext context, Throwable failure) throws Throwable {
    throw reported(context, failure);
  }

  @Override
  public void handleBeforeEachMethodExecutionException(ExtensionContext context, Throwable failure) throws Throwable {
    throw reported(context, failure);
  }

  @Override
  public void handleAfterEachMethodExecutionException(ExtensionContext context, Throwable failure) throws Throwable {
    throw context.getExecutionException().isPresent() ? failure : reported(context, failure);
  }

  private static Throwable reported(ExtensionContext context, Throwable failure) {
    if (failure instanceof TestAbortedException) {
      return failure;
    }
    boolean interrupted = Thread.interrupted(); // the report must get past that
    try {
      started(context).ifPresent(cluster -> System.err.println(FailureReport.of(cluster, context)));
    } catch (RuntimeException e) { // the test's own failure must still be reported
      System.err.println("ksim: no report: " + e.getMessage());
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
    return failure;
  }

  private static Ksim cluster(ExtensionContext context) {
    return started(context).orElseGet(() -> start(context));
  }

  // Tests that run in parallel ask their class for the same cluster, which only this call starts just once.
  @SuppressWarnings("deprecation")
  private static Ksim start(ExtensionContext context) {
    return context.getStore(NAMESPACE)
        .getOrComputeIfAbsent(options(context), key -> new Owned(Ksim.builder().like(key).start()), Owned.class)
        .cluster();
  }

  /** A store also shows what the stores of the classes around it hold. */
  private static Optional<Ksim> started(ExtensionContext context) {
    if (isSpringTest(context)) {
      return Optional.of(SpringCluster.of(context));
    }
    return Optional.ofNullable(context.getStore(NAMESPACE).get(options(context), Owned.class)).map(Owned::cluster);
  }

  private static EmbeddedKsim options(ExtensionContext context) {
    return classes(context).flatMap(type -> AnnotationSupport.findAnnotation(type, EmbeddedKsim.class).stream())
        .findFirst().orElseThrow();
  }

  /** Goes by the name, since Spring need not be on the class path. */
  private static boolean isSpringTest(ExtensionContext context) {
    return classes(context)
        .flatMap(type -> AnnotationSupport.findRepeatableAnnotations(type, ExtendWith.class).stream())
        .flatMap(extendWith -> Stream.of(extendWith.value()))
        .anyMatch(extension -> extension.getName().equals(SPRING_EXTENSION));
  }

  /** Returns the test's class, and then those that it is nested in. */
  private static Stream<Class<?>> classes(ExtensionContext context) {
    return outward(context).flatMap(c -> c.getTestClass().stream());
  }

  private static Stream<ExtensionContext> outward(ExtensionContext context) {
    return Stream.iterate(context, Objects::nonNull, c -> c.getParent().orElse(null));
  }
}
