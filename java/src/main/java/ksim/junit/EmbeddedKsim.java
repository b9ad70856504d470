package ksim.junit;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Gives a test class a Kafka cluster, in each parameter and each field of the type {@link Ksim} that is not final.
 *
 * <p>Each test has a cluster of its own, unless the class asks for one before its tests: with a static field, a
 * parameter of its constructor or of a {@code @BeforeAll} method, or a field under {@code Lifecycle.PER_CLASS}.
 *
 * <p>Under Spring, the cluster starts before the application context, is a bean of it, and lasts as long. It sets
 * {@code spring.kafka.bootstrap-servers}.
 */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.TYPE)
@ExtendWith(KsimExtension.class)
public @interface EmbeddedKsim {
  /** Stands for 3 brokers, or as many as were saved. */
  int DEFAULT_BROKERS = -1;

  /** Topics, each {@code NAME}, {@code NAME:PARTITIONS} or {@code NAME KEY=VALUE...}. */
  String[] topics() default {};

  /** The number of brokers, whose ids count from 1. */
  int brokers() default DEFAULT_BROKERS;

  /** Kafka's broker settings, each {@code NAME=VALUE}. */
  String[] settings() default {};

  /** Whether to serve a schema registry. */
  boolean registry() default false;

  /** Schemas to register, each {@code SUBJECT=FILE}. They start the registry too. */
  String[] schemas() default {};

  /** A file from {@link Ksim#save} to start from. */
  String snapshot() default "";

  /** Further arguments of {@code ksim serve}, such as {@code "--tls"}. */
  String[] flags() default {};
}
