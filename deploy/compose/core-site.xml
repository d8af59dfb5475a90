<?xml version="1.0" encoding="UTF-8"?>
<!-- Lets Hive read s3a:// with the variables that accrue uses. -->
<configuration>
  <property><name>fs.s3a.endpoint</name><value>${env.AWS_ENDPOINT_URL_S3}</value></property>
  <property><name>fs.s3a.endpoint.region</name><value>${env.AWS_REGION}</value></property>
  <property><name>fs.s3a.path.style.access</name><value>true</value></property>
  <!-- Hive strips keys from the settings that it gives to tasks, so they come from the environment. -->
  <property><name>fs.s3a.aws.credentials.provider</name><value>com.amazonaws.auth.EnvironmentVariableCredentialsProvider</value></property>
</configuration>
