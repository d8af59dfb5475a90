# Hive's image holds the S3A connector, but not on its class path.
FROM apache/hive:4.0.1
USER root
RUN cp /opt/hadoop/share/hadoop/tools/lib/hadoop-aws-*.jar /opt/hadoop/share/hadoop/tools/lib/aws-java-sdk-bundle-*.jar /opt/hive/lib/ \
    && install -d -o hive /home/hive
COPY core-site.xml /opt/hadoop/etc/hadoop/core-site.xml
USER hive
