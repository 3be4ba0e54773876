
/*!40101 SET @OLD_CHARACTER_SET_CLIENT=@@CHARACTER_SET_CLIENT */;
/*!40101 SET @OLD_CHARACTER_SET_RESULTS=@@CHARACTER_SET_RESULTS */;
/*!40101 SET @OLD_COLLATION_CONNECTION=@@COLLATION_CONNECTION */;
/*!50503 SET NAMES utf8mb4 */;
/*!40103 SET @OLD_TIME_ZONE=@@TIME_ZONE */;
/*!40103 SET TIME_ZONE='+00:00' */;
/*!40014 SET @OLD_UNIQUE_CHECKS=@@UNIQUE_CHECKS, UNIQUE_CHECKS=0 */;
/*!40014 SET @OLD_FOREIGN_KEY_CHECKS=@@FOREIGN_KEY_CHECKS, FOREIGN_KEY_CHECKS=0 */;
/*!40101 SET @OLD_SQL_MODE=@@SQL_MODE, SQL_MODE='NO_AUTO_VALUE_ON_ZERO' */;
/*!40111 SET @OLD_SQL_NOTES=@@SQL_NOTES, SQL_NOTES=0 */;
DROP TABLE IF EXISTS `keyflake_counters`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `keyflake_counters` (
  `name` varbinary(255) NOT NULL,
  `last_ticket` bigint NOT NULL,
  PRIMARY KEY (`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `keyflake_counters` WRITE;
/*!40000 ALTER TABLE `keyflake_counters` DISABLE KEYS */;
INSERT INTO `keyflake_counters` VALUES (_binary 'sale.number',16),(_binary 'sale.receipt[\"1\"]',3),(_binary 'sale.receipt[\"2\"]',1);
/*!40000 ALTER TABLE `keyflake_counters` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `keyflake_gapless`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `keyflake_gapless` (
  `name` varbinary(255) NOT NULL,
  `last_ticket` bigint NOT NULL,
  PRIMARY KEY (`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `keyflake_gapless` WRITE;
/*!40000 ALTER TABLE `keyflake_gapless` DISABLE KEYS */;
INSERT INTO `keyflake_gapless` VALUES (_binary 'sale.invoice[\"1\"]',3),(_binary 'sale.invoice[\"2\"]',1);
/*!40000 ALTER TABLE `keyflake_gapless` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `keyflake_lanes`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `keyflake_lanes` (
  `lane` int NOT NULL,
  `last_step` bigint NOT NULL,
  `not_before` bigint NOT NULL,
  `namespace` varbinary(255) NOT NULL,
  `worker_id` int NOT NULL,
  `layout` varchar(255) NOT NULL,
  PRIMARY KEY (`lane`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `keyflake_lanes` WRITE;
/*!40000 ALTER TABLE `keyflake_lanes` DISABLE KEYS */;
INSERT INTO `keyflake_lanes` VALUES (0,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(1,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(2,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(3,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(4,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(5,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(6,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(7,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(8,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(9,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(10,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(11,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(12,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(13,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(14,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(15,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(16,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(17,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(18,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(19,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(20,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(21,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(22,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(23,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(24,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(25,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(26,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(27,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(28,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(29,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(30,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(31,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(32,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(33,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(34,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(35,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(36,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(37,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(38,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(39,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(40,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(41,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(42,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(43,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(44,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(45,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(46,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(47,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(48,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(49,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(50,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(51,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(52,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(53,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(54,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(55,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(56,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(57,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(58,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(59,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(60,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(61,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(62,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000'),(63,0,1798686784015,_binary 'default',844,'t41.w10.s12/1ms@1577836800000');
/*!40000 ALTER TABLE `keyflake_lanes` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `keyflake_leases`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `keyflake_leases` (
  `namespace` varbinary(255) NOT NULL,
  `worker_id` int NOT NULL,
  `reserved_until` bigint NOT NULL,
  `token` varchar(255) NOT NULL,
  `owner` varchar(255) NOT NULL,
  `layout` varchar(255) NOT NULL,
  PRIMARY KEY (`namespace`,`worker_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `keyflake_leases` WRITE;
/*!40000 ALTER TABLE `keyflake_leases` DISABLE KEYS */;
INSERT INTO `keyflake_leases` VALUES (_binary ' ',0,1798686783686,'{\"losses\":0,\"since\":0,\"previousSince\":0,\"identity\":\"server=c04a352e-04c6-11f2-ab4e-02fc00000001&cluster=none&leases=1798686783&counters=1798686783\"}','','note'),(_binary ' sale.numbe',114,1798686783705,'{\"losses\":0,\"floor\":\"0\",\"value\":\"0\",\"at\":1798686783705,\"rate\":0,\"born\":1798686783705,\"total\":0}','','note'),(_binary ' sale.receipt[\"1\"',93,1798686783718,'{\"losses\":0,\"floor\":\"0\",\"value\":\"0\",\"at\":1798686783718,\"rate\":0,\"born\":1798686783718,\"total\":0}','','note'),(_binary ' sale.receipt[\"2\"',93,1798686783745,'{\"losses\":0,\"floor\":\"0\",\"value\":\"0\",\"at\":1798686783745,\"rate\":0,\"born\":1798686783745,\"total\":0}','','note'),(_binary 'default',0,0,'','','t41.w10.s12/1ms@1577836800000'),(_binary 'default',844,253402300799999,'17bd1db7-04c8-11f2-822c-02fc00000001','the database','t41.w10.s12/1ms@1577836800000');
/*!40000 ALTER TABLE `keyflake_leases` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `sale`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!50503 SET character_set_client = utf8mb4 */;
CREATE TABLE `sale` (
  `id` bigint NOT NULL,
  `tenant` int NOT NULL,
  `number` bigint NOT NULL,
  `receipt` bigint NOT NULL,
  `invoice` bigint NOT NULL,
  PRIMARY KEY (`id`),
  UNIQUE KEY `IDX_1407226b8289598d8d51f33c20` (`number`),
  UNIQUE KEY `IDX_76a1a811400e7c3d42557a331c` (`tenant`,`receipt`),
  UNIQUE KEY `IDX_9d558c8a5882996d8557a1946d` (`tenant`,`invoice`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `sale` WRITE;
/*!40000 ALTER TABLE `sale` DISABLE KEYS */;
INSERT INTO `sale` VALUES (926311970036302315,1,1,1,1),(926311970187296977,1,2,2,2),(926311970216657224,2,3,1,1);
/*!40000 ALTER TABLE `sale` ENABLE KEYS */;
UNLOCK TABLES;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_unicode_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'IGNORE_SPACE,ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
/*!50003 CREATE*/ /*!50017 DEFINER=`root`@`localhost`*/ /*!50003 TRIGGER `keyflake_sale_step` BEFORE INSERT ON `sale` FOR EACH ROW UPDATE keyflake_lanes SET last_step = GREATEST(last_step + 1, (TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) - 1577836800000000) * CAST(64 AS DECIMAL(30)) DIV 1000, ((not_before - 1577836800000) DIV 1 + 1) * 64)
  WHERE lane = CONNECTION_ID() % 64 AND COALESCE(NEW.`id`, 0) = 0 */;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!50003 SET @saved_cs_client      = @@character_set_client */ ;
/*!50003 SET @saved_cs_results     = @@character_set_results */ ;
/*!50003 SET @saved_col_connection = @@collation_connection */ ;
/*!50003 SET character_set_client  = utf8mb4 */ ;
/*!50003 SET character_set_results = utf8mb4 */ ;
/*!50003 SET collation_connection  = utf8mb4_unicode_ci */ ;
/*!50003 SET @saved_sql_mode       = @@sql_mode */ ;
/*!50003 SET sql_mode              = 'IGNORE_SPACE,ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION' */ ;
DELIMITER ;;
/*!50003 CREATE*/ /*!50017 DEFINER=`root`@`localhost`*/ /*!50003 TRIGGER `keyflake_sale_key` BEFORE INSERT ON `sale` FOR EACH ROW SET NEW.`id` = COALESCE(NULLIF(NEW.`id`, 0), (SELECT (((last_step >> 6) >> 0) << 22) | (worker_id << 12) | (((last_step >> 6) & 0) << 12) | (((lane << 6) | (last_step & 63)) << 0)
  FROM keyflake_lanes WHERE lane = CONNECTION_ID() % 64 AND COALESCE(NEW.`id`, 0) = 0 AND layout = 't41.w10.s12/1ms@1577836800000' AND (last_step >> 6) <= 2199023255551)) */;;
DELIMITER ;
/*!50003 SET sql_mode              = @saved_sql_mode */ ;
/*!50003 SET character_set_client  = @saved_cs_client */ ;
/*!50003 SET character_set_results = @saved_cs_results */ ;
/*!50003 SET collation_connection  = @saved_col_connection */ ;
/*!40103 SET TIME_ZONE=@OLD_TIME_ZONE */;

/*!40101 SET SQL_MODE=@OLD_SQL_MODE */;
/*!40014 SET FOREIGN_KEY_CHECKS=@OLD_FOREIGN_KEY_CHECKS */;
/*!40014 SET UNIQUE_CHECKS=@OLD_UNIQUE_CHECKS */;
/*!40101 SET CHARACTER_SET_CLIENT=@OLD_CHARACTER_SET_CLIENT */;
/*!40101 SET CHARACTER_SET_RESULTS=@OLD_CHARACTER_SET_RESULTS */;
/*!40101 SET COLLATION_CONNECTION=@OLD_COLLATION_CONNECTION */;
/*!40111 SET SQL_NOTES=@OLD_SQL_NOTES */;

